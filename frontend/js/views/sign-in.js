import { api } from "../lib/api.js";
import { stylesheet } from "../lib/dom.js";
import { html, nothing } from "../lib/lit.js";
import { currentPassword, form, input, restart } from "./accounts/form.js";

/** @param {import("../lib/page.js").Page} page */
export default async function show(page) {
  await stylesheet("/css/views/accounts.css");
  page.title("Sign in");
  const signIn = form({ action: "Sign in" }, async (body) => {
    await api.post("/session", { body });
    const next = page.get("next");
    restart(next?.startsWith("#/") ? next : undefined);
  });
  return () =>
    html`<section class="card stack entrance">
      <h1>Sign in</h1>
      ${page.get("link") ? html`<p class="note warn">That link's token is not valid on this server.</p>` : nothing}
      ${signIn(input("Name", "name", { autocomplete: "username" }), currentPassword("Password", "password"))}
      <p class="muted">
        On your own machine, open the link that <code>driftmap serve</code> printed. On a team's server, an
        administrator invites you, or resets a forgotten password.
      </p>
    </section>`;
}
