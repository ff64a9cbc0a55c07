/** The administrator's list of accounts. */

import { checkField, optionList, selectField } from "../../components/controls.js";
import { confirm } from "../../components/dialog.js";
import { attempt, panel } from "../../components/states.js";
import { table } from "../../components/table.js";
import { api } from "../../lib/api.js";
import { ago } from "../../lib/format.js";
import { html, redraw } from "../../lib/lit.js";
import { form, input, showOnce } from "./form.js";

/** @typedef {import("../../lib/api.js").Schemas} Schemas */

const POWERS = {
  viewer: "Viewers see everything.",
  member: "Members add datasets and jobs, and manage their own.",
  administrator: "Administrators manage people, and everyone's datasets and jobs.",
};
const ROLES = Object.keys(POWERS).map((role) => [role, role]);
const TONES = { "built-in": "", invited: "warn", reset: "warn", active: "good", disabled: "bad" };
const COLUMNS = ["Name", "Role", "Status", "Added", "Actions"];

/** @param {Schemas["Invitation"]} invitation */
function showInvitation({ account, link }) {
  const advice = `Send this to ${account.name}. It sets the account's password, once, within 7 days.`;
  showOnce(account.status === "reset" ? "Reset link" : "Invitation link", advice, link);
}

/** What to send for a reset, or nothing if the administrator thinks better of it. @param {string} name */
async function askToReset(name) {
  const body = { revoke_tokens: false };
  const tokens = checkField({
    label: "End their API tokens too, as you should if the account may be in other hands",
    checked: false,
    onChange: (checked) => (body.revoke_tokens = checked),
  });
  const text = `The password of ${name} stops working at once, and they are signed out. You get a link with which they choose another.`;
  const question = { title: "Reset this password?", text, option: tokens, action: "Reset", danger: true };
  return (await confirm(question)) ? body : undefined;
}

/** @param {import("../../lib/page.js").Page} page */
export function people(page) {
  const accounts = page.load([], (signal) => api.get("/users", { signal }));

  /** @param {Schemas["Account"]} account */
  function row(account) {
    const { id, name, role, status, created_at } = account;
    const path = { user_id: id };
    /** @param {object} body */
    const change = (body) =>
      attempt(() => api.patch("/users/{user_id}", { path, body })).then(accounts.reload);
    /** @param {object} [body] */
    async function renew(body) {
      showInvitation(await api.post("/users/{user_id}/invitation", { path, body }));
      await accounts.reload();
    }
    const reset = () => askToReset(name).then((body) => body && renew(body));
    const text = `${name} is signed out and loses all tokens. Their datasets and jobs stay.`;
    const disable = async () =>
      (await confirm({ title: "Disable this account?", text, action: "Disable", danger: true })) &&
      change({ disabled: true });
    /** @param {{ target: { value: typeof role } }} event */
    async function setRole({ target: { value } }) {
      const text = `The role of ${name} changes from ${role} to ${value}, at once, for their API tokens too. ${POWERS[value]}`;
      if (await confirm({ title: "Change this role?", text, action: "Change role" }))
        await change({ role: value });
      redraw();
    }
    const fixed = status === "built-in" || id === page.me.id;
    const actions =
      status === "disabled"
        ? html`<button class="quiet" @click=${() => change({ disabled: false })}>Enable</button>`
        : html`<button class="quiet" @click=${() => attempt(status === "invited" ? renew : reset)}>
              ${status === "invited" ? "New invitation" : "Reset password"}
            </button>
            <button class="quiet danger" @click=${disable}>Disable</button>`;
    return [
      name,
      fixed
        ? role
        : html`<select aria-label="Role of ${name}" @change=${setRole}>
            ${optionList(ROLES, role)}
          </select>`,
      html`<span class="badge ${TONES[status]}">${status}</span>`,
      ago(created_at),
      fixed ? "" : actions,
    ];
  }

  const invite = form({ action: "Invite", inline: true }, async (body) => {
    showInvitation(await api.post("/users", { body }));
    await accounts.reload();
  });
  return () =>
    html`<section class="card stack">
      <h2>People</h2>
      <p class="muted">${Object.values(POWERS).join(" ")}</p>
      ${invite(input("Name", "name"), selectField({ label: "Role", name: "role", options: ROLES, value: "member" }))}
      ${panel(accounts, (all) => table({ label: "Accounts", columns: COLUMNS, rows: all.map(row), keys: all.map(({ id }) => id) }))}
    </section>`;
}
