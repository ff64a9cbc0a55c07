/** Your own account: API tokens, your password, and signing out. */

import { confirm } from "../components/dialog.js";
import { attempt, empty, toast } from "../components/states.js";
import { table } from "../components/table.js";
import { api } from "../lib/api.js";
import { ago } from "../lib/format.js";
import { element, html, stylesheet, nodes } from "../lib/html.js";
import { form, input, newPassword, restart, showOnce } from "./accounts/form.js";

const BUILT_IN_ACCOUNT = "admin";

async function tokens() {
  const list = element`<div></div>`;

  /** @param {import("../lib/api.js").Schemas["Token"]} token */
  async function revoke({ id, label }) {
    const text = `Programs that use “${label}” will be refused at once.`;
    if (!(await confirm({ title: "Revoke this token?", text, action: "Revoke", danger: true }))) return;
    await api.delete("/me/tokens/{token_id}", { path: { token_id: id } });
    await refresh();
  }

  async function refresh() {
    const rows = (await api.get("/me/tokens")).map((token) => [
      token.label,
      ago(token.created_at),
      html`<button class="quiet danger" onclick=${() => attempt(() => revoke(token))}>Revoke</button>`,
    ]);
    list.replaceChildren(
      ...nodes(
        rows.length
          ? table({ label: "Your tokens", columns: ["Used for", "Made", "Action"], rows })
          : empty("No tokens yet", "Make one for each machine that you run scripts on."),
      ),
    );
  }

  const create = form(
    { fields: input("What is it for?", "label"), action: "Make a token", inline: true },
    async (body) => {
      const { token } = await api.post("/me/tokens", { body });
      showOnce("Your new token", "Copy it now, into DRIFTMAP_TOKEN. It cannot be shown again.", token);
      await refresh();
    },
  );
  await refresh();
  return html`<section class="card stack">
    <h2>API tokens</h2>
    <p class="muted">A token lets Python, curl or the command line act as you.</p>
    ${create} ${list}
    <pre><code>${`export DRIFTMAP_URL=${location.origin}\nexport DRIFTMAP_TOKEN=...\ndriftmap jobs`}</code></pre>
  </section>`;
}

function password() {
  const fields = [
    input("Current password", "current_password", { type: "password", autocomplete: "current-password" }),
    newPassword("New password"),
  ];
  return form({ fields, action: "Change password" }, async (body) => {
    await api.post("/me/password", { body });
    toast("Your password is changed, and your other browsers are signed out.");
  });
}

async function signOut() {
  await api.delete("/session");
  restart("#/sign-in");
}

/** @param {import("../lib/page.js").Page} page */
export default async function show(page) {
  await stylesheet("/css/views/accounts.css");
  page.title("Account");
  const builtIn = html`<p class="muted">
    This account stands for the server's own token and has no password. To work under your name,
    <a href="#/admin">invite yourself</a>.
  </p>`;
  page.root.append(
    html`<div class="page-head">
        <div class="row">
          <h1>${page.me.name}</h1>
          <span class="badge">${page.me.role}</span>
        </div>
        <button onclick=${() => attempt(signOut)}>Sign out</button>
      </div>
      <div class="columns account">
        ${await tokens()}
        <section class="card stack">
          <h2>Password</h2>
          ${page.me.id === BUILT_IN_ACCOUNT ? builtIn : password()}
        </section>
      </div>`,
  );
}
