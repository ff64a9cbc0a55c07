import { api } from "../lib/api.js";
import { stylesheet } from "../lib/dom.js";
import { html } from "../lib/lit.js";
import { form, newPassword, restart } from "./accounts/form.js";

/** @param {import("../lib/page.js").Page} page */
export default async function show(page) {
  await stylesheet("/css/views/accounts.css");
  page.title("Join");
  const join = form({ action: "Join" }, async (body) => {
    await api.post("/join", { body: { ...body, invitation: page.get("invitation") ?? "" } });
    restart();
  });
  const name = () =>
    html`<label class="field">
      <span>You sign in as</span>
      <input autocomplete="username" .value=${page.get("name") ?? ""} readonly />
    </label>`;
  return () =>
    html`<section class="card stack entrance">
      <h1>Welcome to Driftmap</h1>
      ${join(name(), newPassword("Choose a password"))}
    </section>`;
}
