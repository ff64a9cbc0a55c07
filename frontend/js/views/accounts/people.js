/** The administrator's list of accounts. */

import { confirm } from "../../components/dialog.js";
import { attempt } from "../../components/states.js";
import { table } from "../../components/table.js";
import { api } from "../../lib/api.js";
import { ago } from "../../lib/format.js";
import { element, html, nodes } from "../../lib/html.js";
import { form, input, showOnce } from "./form.js";

/** @typedef {import("../../lib/api.js").Schemas} Schemas */

const ROLES = ["viewer", "member", "administrator"];
const TONES = { "built-in": "", invited: "warn", active: "good", disabled: "bad" };

/** @param {string} chosen */
const roleOptions = (chosen) =>
  ROLES.map((role) => html`<option selected=${role === chosen}>${role}</option>`);

/** @param {Schemas["Invitation"]} invitation */
function showInvitation({ account, link }) {
  const advice = `Send this to ${account.name}. It sets the account's password, once, within 7 days.`;
  showOnce("Invitation link", advice, link);
}

/** @param {import("../../lib/page.js").Page} page */
export async function people(page) {
  const list = element`<div></div>`;

  /** @param {Schemas["Account"]} account */
  function row({ id, name, role, status, created_at }) {
    const path = { user_id: id };
    /** @param {object} body */
    const change = (body) => attempt(() => api.patch("/users/{user_id}", { path, body })).then(refresh);
    const renew = () => attempt(() => api.post("/users/{user_id}/invitation", { path }).then(showInvitation));
    const text = `${name} is signed out and loses all tokens. Their datasets and jobs stay.`;
    const disable = async () =>
      (await confirm({ title: "Disable this account?", text, action: "Disable", danger: true })) &&
      change({ disabled: true });
    /** @param {Event & { target: HTMLSelectElement }} event */
    const setRole = ({ target }) => change({ role: target.value });
    const fixed = status === "built-in" || id === page.me.id;
    const actions =
      status === "disabled"
        ? html`<button class="quiet" onclick=${() => change({ disabled: false })}>Enable</button>`
        : html`<button class="quiet" onclick=${renew}>New link</button>
            <button class="quiet danger" onclick=${disable}>Disable</button>`;
    return [
      name,
      fixed
        ? role
        : html`<select aria-label="Role of ${name}" onchange=${setRole}>
            ${roleOptions(role)}
          </select>`,
      html`<span class="badge ${TONES[status]}">${status}</span>`,
      ago(created_at),
      fixed ? "" : actions,
    ];
  }

  async function refresh() {
    const rows = (await api.get("/users")).map(row);
    list.replaceChildren(
      ...nodes(table({ label: "Accounts", columns: ["Name", "Role", "Status", "Added", "Actions"], rows })),
    );
  }

  const role = html`<label class="field"
    ><span>Role</span
    ><select name="role">
      ${roleOptions("member")}
    </select></label
  >`;
  const invite = form(
    { fields: [input("Name", "name"), role], action: "Invite", inline: true },
    async (body) => {
      showInvitation(await api.post("/users", { body }));
      await refresh();
    },
  );
  await refresh();
  return html`<section class="card stack">
    <h2>People</h2>
    <p class="muted">
      Viewers see everything. Members also add datasets and jobs, and manage their own. Administrators manage
      everyone's.
    </p>
    ${invite} ${list}
  </section>`;
}
