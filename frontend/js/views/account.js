/** Your own account: API tokens, your password, and signing out. */

import { confirm } from "../components/dialog.js";
import { attempt, empty, panel, toast } from "../components/states.js";
import { facts, table } from "../components/table.js";
import { api } from "../lib/api.js";
import { stylesheet } from "../lib/dom.js";
import { ago, bytes, count } from "../lib/format.js";
import { html, nothing } from "../lib/lit.js";
import { currentPassword, form, input, newPassword, restart, showOnce } from "./accounts/form.js";

/** @typedef {import("../lib/api.js").Schemas["Token"]} Token */

const BUILT_IN_ACCOUNT = "admin";

/** @param {import("../lib/page.js").Page} page */
function tokenCard(page) {
  const tokens = page.load([], (signal) => api.get("/me/tokens", { signal }));

  /** @param {Token} token */
  async function revoke({ id, label }) {
    const text = `Programs that use “${label}” will be refused at once.`;
    if (!(await confirm({ title: "Revoke this token?", text, action: "Revoke", danger: true }))) return;
    await api.delete("/me/tokens/{token_id}", { path: { token_id: id } });
    await tokens.reload();
  }

  /** @param {Token[]} all */
  function list(all) {
    if (!all.length) return empty("No tokens yet", "Make one for each machine that you run scripts on.");
    const rows = all.map((token) => [
      token.label,
      ago(token.created_at),
      html`<button class="quiet danger" @click=${() => attempt(() => revoke(token))}>Revoke</button>`,
    ]);
    return table({ label: "Your tokens", columns: ["Used for", "Made", "Action"], rows });
  }

  const create = form({ action: "Make a token", inline: true }, async (body) => {
    const { token } = await api.post("/me/tokens", { body });
    showOnce("Your new token", "Copy it now, into DRIFTMAP_TOKEN. It cannot be shown again.", token);
    await tokens.reload();
  });
  return () =>
    html`<section class="card stack">
      <h2>API tokens</h2>
      <p class="muted">A token lets Python, curl or the command line act as you.</p>
      ${create(input("What is it for?", "label"))} ${panel(tokens, list)}
      <pre><code>${`export DRIFTMAP_URL=${location.origin}\nexport DRIFTMAP_TOKEN=...\ndriftmap jobs`}</code></pre>
    </section>`;
}

/** @param {import("../lib/api.js").Schemas["Usage"]} usage */
const usageFacts = ({ jobs, max_jobs, imports, max_imports, storage, max_storage }) =>
  facts({
    Stored: `${bytes(storage)} of ${bytes(max_storage)}`,
    "Jobs unfinished": `${count(jobs)} of ${count(max_jobs)}`,
    Importing: `${imports} of ${max_imports}`,
  });

function passwordForm() {
  const change = form({ action: "Change password" }, async (body) => {
    await api.post("/me/password", { body });
    toast("Your password is changed, and your other browsers are signed out.");
  });
  return () => change(currentPassword("Current password", "current_password"), newPassword("New password"));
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
  const [tokens, password] = [tokenCard(page), passwordForm()];
  const usage = page.load([], (signal) => api.get("/me/usage", { signal }));
  return () =>
    html`<div class="page-head">
        <div class="row">
          <h1>${page.me.name}</h1>
          <span class="badge">${page.me.role}</span>
        </div>
        <button @click=${() => attempt(signOut)}>Sign out</button>
      </div>
      <div class="columns account">
        ${tokens()}
        <div class="stack">
          <section class="card stack">
            <h2>Password</h2>
            ${page.me.id === BUILT_IN_ACCOUNT ? builtIn : password()}
          </section>
          ${
            page.canWrite
              ? html`<section class="card stack">
                  <h2>Your limits</h2>
                  ${panel(usage, usageFacts)}
                </section>`
              : nothing
          }
        </div>
      </div>`;
}
