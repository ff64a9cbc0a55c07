/** The shell: it signs in, then shows the view that the address names. */

import { messageOf, opening, toast, toasts, wasAborted } from "./components/states.js";
import { api, Problem, shownAccount } from "./lib/api.js";
import { html, mount, nothing, redraw } from "./lib/lit.js";
import { Page } from "./lib/page.js";
import { loadPlotly } from "./lib/plotly.js";
import { currentRoute, loadView, NoSuchPage } from "./lib/router.js";
import { currentTheme, switchTheme } from "./lib/theme.js";

const NOBODY = /** @type {Page["me"]} */ ({ id: "", name: "", role: "viewer" });
const PUBLIC_VIEWS = ["sign-in", "join"];
const CHECK_IDENTITY_MS = 10_000;

let me = NOBODY;
/** @type {Page | undefined} */
let current;

const viewName = () => currentRoute().path.split("/")[1] || "home";

/** @param {Page["me"]} person */
function become(person) {
  me = person;
  shownAccount.id = person.id;
}

/** Another tab may sign in as someone else, and an administrator may change a role or end a session. */
async function checkIdentity() {
  const shown = me;
  if (shown === NOBODY || document.hidden) return;
  const person = await api.get("/me").catch(() => shown);
  if (me !== shown || (person.id === me.id && person.role === me.role)) return;
  toast(
    person.id === me.id ? `Your role is now ${person.role}.` : `You are now signed in as ${person.name}.`,
  );
  become(person);
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  route();
}

function menu() {
  const here = (/** @type {string[]} */ ...names) => (names.includes(viewName()) ? "page" : nothing);
  return html`<nav aria-label="Main">
    <a href="#/jobs" aria-current=${here("jobs", "job")}>Jobs</a>
    <a href="#/datasets" aria-current=${here("datasets")}>Datasets</a>
    <a href="#/series" aria-current=${here("series")}>Series</a>
    <a href="#/paper-test" aria-current=${here("paper-test")}>Paper test</a>
    ${me.role.startsWith("admin") ? html`<a href="#/admin" aria-current=${here("admin")}>Admin</a>` : nothing}
    <a href="/docs" id="api-link">API</a>
    ${me.role === "viewer" ? nothing : html`<a href="#/new" class="button primary" id="new-link" aria-current=${here("new")}>New job</a>`}
    <a href="#/account" id="account-link" aria-current=${here("account")}>${me.name}</a>
  </nav>`;
}

const shell = () =>
  html`<header class="masthead">
      <a class="brand" href="#/"><img src="/logo.svg" alt="" width="26" height="26" />Driftmap</a>
      ${me === NOBODY ? nothing : menu()}
      <button
        id="theme"
        class="quiet icon"
        aria-label="Dark theme"
        title="Dark theme"
        aria-pressed=${currentTheme() === "dark"}
        @click=${switchTheme}
      >
        ◐
      </button>
    </header>
    <main>${current?.root}</main>
    ${toasts()}`;

/** @param {Page} page @param {string} name */
async function open(page, name) {
  const [view] = await Promise.all([
    loadView(name).catch((error) => {
      throw error instanceof NoSuchPage ? new Problem(404, { detail: error.message }) : error;
    }),
    me === NOBODY && !PUBLIC_VIEWS.includes(name) && api.get("/me").then(become),
  ]);
  page.signal.throwIfAborted();
  page.me = me;
  redraw();
  page.root.focus({ preventScroll: true });
  return view.default?.(page);
}

function route() {
  current?.leave();
  const name = viewName();
  if (PUBLIC_VIEWS.includes(name)) become(NOBODY);
  else checkIdentity();
  // Fetch what a result needs while the job itself is being asked for. A failure shows where it is used.
  if (name === "home" || name === "job")
    void Promise.allSettled([loadPlotly(), loadView("job"), loadView("explore")]);
  const root = Object.assign(document.createElement("div"), { className: "page", tabIndex: -1 });
  const page = (current = new Page(root, me));
  Object.assign(root, { page }); // for the charts, which keep their zoom in its address
  document.title = "Driftmap";
  const view = opening(page, () => open(page, name));
  mount(root, () => html`${view()}`, page.signal);
}

addEventListener("hashchange", () => current?.follow() || route());
addEventListener("reloadview", route);
for (const event of ["focus", "visibilitychange", "refused"]) addEventListener(event, checkIdentity);
setInterval(checkIdentity, CHECK_IDENTITY_MS);
addEventListener("error", ({ error }) => error && toast(messageOf(error)));
addEventListener("unhandledrejection", (event) => {
  if (wasAborted(event.reason)) event.preventDefault();
  else toast(messageOf(event.reason));
});
mount(document.body, shell);
route();
