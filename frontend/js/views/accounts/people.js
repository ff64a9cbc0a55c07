/** The administrator's list of accounts. */

import { optionList, selectField } from "../../components/controls.js";
import { confirm } from "../../components/dialog.js";
import { attempt, panel } from "../../components/states.js";
import { table } from "../../components/table.js";
import { api } from "../../lib/api.js";
import { ago } from "../../lib/format.js";
import { html } from "../../lib/lit.js";
import { form, input, showOnce } from "./form.js";

/** @typedef {import("../../lib/api.js").Schemas} Schemas */

const ROLES = ["viewer", "member", "administrator"].map((role) => [role, role]);
const TONES = { "built-in": "", invited: "warn", active: "good", disabled: "bad" };
const COLUMNS = ["Name", "Role", "Status", "Added", "Actions"];

/** @param {Schemas["Invitation"]} invitation */
function showInvitation({ account, link }) {
  const advice = `Send this to ${account.name}. It sets the account's password, once, within 7 days.`;
  showOnce("Invitation link", advice, link);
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
    const renew = () => attempt(() => api.post("/users/{user_id}/invitation", { path }).then(showInvitation));
    const text = `${name} is signed out and loses all tokens. Their datasets and jobs stay.`;
    const disable = async () =>
      (await confirm({ title: "Disable this account?", text, action: "Disable", danger: true })) &&
      change({ disabled: true });
    /** The menu keeps the choice until the server has answered. @param {{ target: { value: typeof role } }} event */
    const setRole = ({ target }) => change({ role: (account.role = target.value) });
    const fixed = status === "built-in" || id === page.me.id;
    const actions =
      status === "disabled"
        ? html`<button class="quiet" @click=${() => change({ disabled: false })}>Enable</button>`
        : html`<button class="quiet" @click=${renew}>New link</button>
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
      <p class="muted">
        Viewers see everything. Members also add datasets and jobs, and manage their own. Administrators
        manage everyone's.
      </p>
      ${invite(input("Name", "name"), selectField({ label: "Role", name: "role", options: ROLES, value: "member" }))}
      ${panel(accounts, (all) => table({ label: "Accounts", columns: COLUMNS, rows: all.map(row), keys: all.map(({ id }) => id) }))}
    </section>`;
}
