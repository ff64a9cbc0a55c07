/** Where the link of an invitation or a reset leads. */

import { api, Problem } from "../lib/api.js";
import { stylesheet } from "../lib/dom.js";
import { html } from "../lib/lit.js";
import { reloadView } from "../lib/router.js";
import { form, newPassword, restart } from "./accounts/form.js";

/** @param {Problem} problem */
const spent = ({ message }) =>
  html`<section class="card stack entrance">
    <h1>Ask for a new link</h1>
    <p role="alert">${message}</p>
    <p class="muted">If you have chosen your password already, <a href="#/sign-in">sign in</a>.</p>
  </section>`;

/** @param {import("../lib/page.js").Page} page */
export default async function show(page) {
  await stylesheet("/css/views/accounts.css");
  page.title("Join");
  const invitation = page.get("invitation") ?? "";
  page.watch(["invitation"], () => (page.get("invitation") ?? "") !== invitation && reloadView());
  const invited = await api.post("/join/check", { body: { invitation } }).catch((error) => {
    if (error instanceof Problem && error.status === 401) return error;
    throw error;
  });
  if (invited instanceof Problem) return () => spent(invited);

  const isReset = invited.status !== "invited";
  const join = form({ action: isReset ? "Set the password" : "Join" }, async (body) => {
    await api.post("/join", { body: { ...body, invitation } });
    restart();
  });
  const name = html`<label class="field">
    <span>You sign in as</span>
    <input autocomplete="username" .value=${invited.name} readonly />
  </label>`;
  return () =>
    html`<section class="card stack entrance">
      <h1>${isReset ? "Reset your password" : "Welcome to Driftmap"}</h1>
      ${join(name, newPassword("Choose a password"))}
    </section>`;
}
