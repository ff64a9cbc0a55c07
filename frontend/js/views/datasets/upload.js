/** Choosing files, by dialog or by dropping them, and sending them. */

import { attempt, messageOf, toast, wasAborted } from "../../components/states.js";
import { upload } from "../../lib/api.js";
import { bytes, count } from "../../lib/format.js";
import { element, find, html } from "../../lib/html.js";
import { go } from "../../lib/router.js";
import { importSettings } from "./creating.js";

/** The files of a dropped file or folder. @param {FileSystemEntry} entry @returns {Promise<File[]>} */
async function filesIn(entry) {
  if (/^(zarr\.json|\.zgroup)$/.test(entry.name)) throw new Error("Zip a Zarr folder, and drop the zip.");
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile)
    return [await new Promise((done, fail) => /** @type {FileSystemFileEntry} */ (entry).file(done, fail))];
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const files = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((done, fail) => reader.readEntries(done, fail));
    if (!batch.length) return files;
    files.push(...(await Promise.all(batch.map(filesIn))).flat());
  }
}

/** @param {DataTransfer} transfer */
async function droppedFiles(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesIn(entry) : (item.getAsFile() ?? []);
  });
  return (await Promise.all(found)).flat();
}

/** Files may be dropped anywhere on the page. @param {HTMLElement} zone @param {(files: File[]) => void} add @param {AbortSignal} signal */
function acceptDrops(zone, add, signal) {
  /** @param {DragEvent} event */
  function handle(event) {
    const transfer = event.dataTransfer;
    if (!transfer?.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop") attempt(async () => add(await droppedFiles(transfer)));
  }
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"]))
    addEventListener(type, handle, { signal });
}

/** @param {import("../../lib/page.js").Page} page */
export async function uploadCard(page) {
  /** @type {File[]} */
  let files = [];
  /** @type {AbortController | null} */
  let sending = null;
  const settings = await importSettings();
  const picker = find(
    html`<input type="file" multiple class="visually-hidden" />`,
    "input",
    HTMLInputElement,
  );
  const zone = element`<label class="drop-zone">
    ${picker}<strong>Drop files here, or <span class="link">choose them</span></strong>
    <small>NetCDF, GRIB, CSV and other text tables, workbooks, or zips. Files chosen together become one dataset.</small>
  </label>`;
  const list = element`<ul class="chosen-files" aria-label="Chosen files"></ul>`;
  const button = find(html`<button class="primary"></button>`, "button", HTMLButtonElement);
  const bar = find(
    html`<progress value="0" aria-label="Upload" hidden></progress>`,
    "progress",
    HTMLProgressElement,
  );
  const status = element`<span class="muted"></span>`;
  const cancel = () => (sending ? sending.abort() : choose([]));
  const form = element`<form class="stack" hidden onsubmit=${send}>
    ${list}${settings.element}
    <div class="row">${button}<button type="button" onclick=${cancel}>Cancel</button>${bar}${status}</div>
  </form>`;
  const total = () => files.reduce((sum, file) => sum + file.size, 0);

  /** @param {File[]} chosen */
  function choose(chosen) {
    if (sending) return;
    const identity = (/** @type {File} */ file) => `${file.name}/${file.size}/${file.lastModified}`;
    files = [...new Map(chosen.map((file) => [identity(file), file])).values()];
    files.sort((one, other) => one.name.localeCompare(other.name));
    const rows = files.map(
      (file) => element`<li><span>${file.name}</span><small>${bytes(file.size)}</small>
        <button type="button" class="quiet small" aria-label="Remove ${file.name}"
          onclick=${() => choose(files.filter((other) => other !== file))}>✕</button></li>`,
    );
    list.replaceChildren(...rows);
    button.textContent = `Upload ${count(files.length, "file")} (${bytes(total())})`;
    form.hidden = !files.length;
  }

  /** @param {number} fraction */
  function showProgress(fraction) {
    bar.value = fraction;
    status.textContent = `${bytes(fraction * total())} of ${bytes(total())}`;
  }

  /** An upload goes on while the user looks at other pages. @param {SubmitEvent} event */
  async function send(event) {
    event.preventDefault();
    const { name = "", options } = settings.values();
    const body = new FormData();
    body.set("name", name);
    body.set("options", JSON.stringify(options));
    for (const file of files) body.append("files", file);
    const { signal } = (sending = new AbortController());
    addEventListener("beforeunload", (leaving) => leaving.preventDefault(), { signal });
    bar.hidden = !(button.disabled = true);
    showProgress(0);
    try {
      const dataset = await upload("/datasets", body, showProgress, signal);
      if (page.signal.aborted) toast(`“${dataset.name}” is uploaded.`);
      else go(`/datasets/${dataset.id}`);
    } catch (failure) {
      if (page.signal.aborted) toast(`The upload failed. ${messageOf(failure)}`);
      else if (!wasAborted(failure)) settings.showError(failure);
    } finally {
      sending.abort();
      sending = status.textContent = null;
      bar.hidden = !(button.disabled = false);
    }
  }

  picker.onchange = () => {
    choose([...files, ...(picker.files ?? [])]);
    picker.value = "";
  };
  acceptDrops(zone, (dropped) => choose([...files, ...dropped]), page.signal);
  return element`<section class="card stack" aria-label="Upload">${zone}${form}</section>`;
}
