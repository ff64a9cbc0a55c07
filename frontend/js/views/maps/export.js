/** The current view as a file, or as the code that fetches it. */

import { inputField } from "../../components/controls.js";
import { closeButton, openDialog } from "../../components/dialog.js";
import { button } from "../../components/form.js";
import { parseBox } from "../../components/map/geometry.js";
import { copy } from "../../components/states.js";
import { send } from "../../lib/api.js";
import { save } from "../../lib/download.js";
import { html, nothing, redraw } from "../../lib/lit.js";
import { resultUrl, tableNamed } from "../../lib/result.js";
import { optionValues } from "./controls.js";

/**
 * @typedef {import("../../lib/result.js").ResultPage} ResultPage
 * @typedef {{ label: string, table: string, query: import("../../lib/router.js").Params }} Export
 */

const FORMATS = { nc: "NetCDF", csv: "CSV", json: "JSON" };

/** @param {ResultPage} page @param {Export} view @param {string} format */
const address = (page, { table, query }, format) =>
  tableNamed(page, table)?.streamed
    ? resultUrl(page, `${table}.${format}`, query)
    : resultUrl(page, table, { ...query, format });

/** A comment in Python and in a shell. It has no quote or bracket, which zsh would read even there. */
const tokenComment = () =>
  `# Make a token at ${location.origin}/#/account and put it in the variable DRIFTMAP_TOKEN.`;

/** @param {ResultPage} page @param {Export} view */
function curl(page, view) {
  // The address is percent-encoded, so it holds no quote.
  const url = new URL(address(page, view, "nc"), location.href);
  return `${tokenComment()}\ncurl --fail -H "Authorization: Bearer $DRIFTMAP_TOKEN" -o ${view.table}.nc '${url}'`;
}

/** @param {ResultPage} page @param {Export} view */
function python(page, { table, query }) {
  /** @param {unknown} value */
  const literal = (value) => (value === true ? "True" : JSON.stringify(value));
  const streamed = tableNamed(page, table)?.streamed;
  const route = `${page.result.path}/${table}`.slice(1);
  const given = Object.entries(query).filter(([, value]) => value != null && value !== false && value !== "");
  const parts = [
    ...[page.job.id, ...(streamed ? [`${route}.nc`, `${table}.nc`] : [route])].map(literal),
    ...given.map(([name, value]) => `${name}=${literal(value)}`),
  ];
  return `import driftmap

${tokenComment()}
client = driftmap.Client(${literal(location.origin)})
${streamed ? "client.save" : "view = client.view"}(${parts.join(", ")})`;
}

/** Save a view in one of the server's formats. A refusal becomes a message. @param {ResultPage} page @param {Export} view @param {string} format */
export async function saveView(page, view, format) {
  const url = address(page, view, format);
  const response = await send(url);
  const named = /filename\*=UTF-8''(.+)/.exec(response.headers.get("Content-Disposition") ?? "")?.[1];
  const name = named ? decodeURIComponent(named) : `${page.job.name} ${view.table}.${format}`;
  if (!tableNamed(page, view.table)?.streamed) return save(name, await response.blob());
  // It may be gigabytes. Now that it is not refused, the browser streams it to disk through a plain link.
  await response.body?.cancel();
  save(name, url);
}

/** @param {ResultPage} page @param {(Export | null)[]} views */
function openExport(page, views) {
  const { time } = page.result;
  const period = { start: "", end: "" };
  const zoom = parseBox(page.get("zoom"));
  let copied = { label: "", text: "" };

  /** @param {Export} view @param {unknown} [settings] */
  function section(view, settings) {
    /** @param {string} text */
    function offer(text) {
      copied = { label: view.label, text };
      redraw();
      return copy(text);
    }
    const formats = Object.entries(FORMATS).filter(([format]) =>
      tableNamed(page, view.table)?.formats.includes(format),
    );
    return html`<section class="export" aria-label=${view.label}>
      <h3>${view.label}</h3>
      ${settings}
      <div class="row">
        ${formats.map(([format, name]) => button(name, () => saveView(page, view, format)))}
        ${button("Copy as Python", () => offer(python(page, view)))}
        ${button("Copy as curl", () => offer(curl(page, view)))}
      </div>
      ${copied.label === view.label ? html`<pre>${copied.text}</pre>` : nothing}
    </section>`;
  }

  /** @param {"start" | "end"} side @param {string} label @param {string} [placeholder] */
  const bound = (side, label, placeholder) =>
    inputField({ label, placeholder, size: 16, onInput: (text) => ((period[side] = text.trim()), redraw()) });

  function wholeRecord() {
    const label = (time.length ? "Every step" : "Every map") + (zoom ? ", in the zoomed region" : "");
    const settings = html`<div class="toolbar">
      ${bound("start", "From", time[0])}${bound("end", "Until", time.at(-1))}
    </div>`;
    return section(
      { label, table: "export", query: { ...optionValues(page), ...period, ...zoom } },
      time.length ? settings : nothing,
    );
  }

  openDialog(
    "Export",
    () =>
      html`<p class="muted">
          Pictures are saved by the PNG and SVG buttons of each figure. Copied code reads your token from
          <code>DRIFTMAP_TOKEN</code>. Make one on your Account page.
        </p>
        ${views.map((view) => (view ? section(view) : nothing))}
        ${tableNamed(page, "export") ? wholeRecord() : nothing}
        <div class="actions">${closeButton()}</div>`,
  );
}

/** @param {ResultPage} page @param {() => (Export | null)[]} views What the page shows at the time of the click. */
export const exportButton = (page, views) =>
  html`<button type="button" class="end" @click=${() => openExport(page, views())}>Export…</button>`;
