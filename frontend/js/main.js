/** The shell: it signs in, then shows the view that the address names. */

import { failed, loading, messageOf, toast, wasAborted } from "./components/states.js";
import { api, Problem } from "./lib/api.js";
import { element, find } from "./lib/html.js";
import { Page } from "./lib/page.js";
import { loadPlotly } from "./lib/plotly.js";
import { currentRoute, loadView, NoSuchPage } from "./lib/router.js";
import { installThemeSwitch } from "./lib/theme.js";

const NOBODY = /** @type {Page["me"]} */ ({ id: "", name: "", role: "viewer" });
const PUBLIC_VIEWS = ["sign-in", "join"];

const main = find(document, "main");
const nav = find(document, ".masthead nav");
let me = NOBODY;
/** @type {Page | undefined} */
let current;

async function identify() {
  me = await api.get("/me");
  nav.hidden = false;
  find(nav, "#account-link").textContent = me.name;
  find(nav, "#admin-link").hidden = !me.role.startsWith("admin");
  find(nav, "#new-link").style.visibility = me.role === "viewer" ? "hidden" : "";
}

async function route() {
  current?.leave();
  const name = currentRoute().path.split("/")[1] || "home";
  for (const link of nav.querySelectorAll("a")) {
    link.ariaCurrent = link.hash === `#/${name}` || link.dataset.also === name ? "page" : null;
  }
  // Fetch what a result needs while the job itself is being asked for. A failure shows where it is used.
  if (name === "home" || name === "job")
    void Promise.allSettled([loadPlotly(), loadView("job"), loadView("explore")]);
  const root = element`<div class="page" tabindex="-1"></div>`;
  const page = (current = new Page(root, me));
  const waiting = loading();
  main.replaceChildren(root, waiting);
  main.ariaBusy = "true";
  document.title = "Driftmap";
  new MutationObserver(() => waiting.remove()).observe(root, { childList: true });
  try {
    const [view] = await Promise.all([
      loadView(name),
      me === NOBODY && !PUBLIC_VIEWS.includes(name) && identify(),
    ]);
    page.signal.throwIfAborted();
    page.me = me;
    root.focus({ preventScroll: true });
    await view.default?.(page);
  } catch (error) {
    const failure = error instanceof NoSuchPage ? new Problem(404, { detail: error.message }) : error;
    if (!(failure instanceof Problem) && !page.signal.aborted) console.error(failure);
    root.append(failed(failure));
  }
  waiting.remove();
  if (page === current) main.ariaBusy = null;
}

addEventListener("hashchange", () => current?.follow() || route());
addEventListener("reloadview", route);
addEventListener("error", ({ error }) => error && toast(messageOf(error)));
addEventListener("unhandledrejection", (event) => {
  if (wasAborted(event.reason)) event.preventDefault();
  else toast(messageOf(event.reason));
});
installThemeSwitch(find(document, "#theme"));
route();
