import { api } from "../lib/api.js";
import { html, stylesheet } from "../lib/html.js";
import { form, input, restart } from "./accounts/form.js";

/** @param {import("../lib/page.js").Page} page */
export default async function show(page) {
  await stylesheet("/css/views/accounts.css");
  page.title("Sign in");
  const next = page.get("next");
  const fields = [
    input("Name", "name", { autocomplete: "username" }),
    input("Password", "password", { type: "password", autocomplete: "current-password" }),
  ];
  const signIn = form({ fields, action: "Sign in" }, async (body) => {
    await api.post("/session", { body });
    restart(next?.startsWith("#/") ? next : undefined);
  });
  page.root.append(
    html`<section class="card stack entrance">
      <h1>Sign in</h1>
      ${page.get("link") && html`<p class="note warn">That link's token is not valid on this server.</p>`}
      ${signIn}
      <p class="muted">
        On your own machine, open the link that <code>driftmap serve</code> printed. On a team's server, an
        administrator sends you a link for an account or a new password.
      </p>
    </section>`,
  );
}
