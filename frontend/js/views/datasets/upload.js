/** Choosing files, by dialog or by dropping them, and sending them. */

import { submission } from "../../components/form.js";
import { blame } from "../../components/schema-form.js";
import { attempt, messageOf, toast } from "../../components/states.js";
import { upload } from "../../lib/api.js";
import { bytes, count } from "../../lib/format.js";
import { html, keyed, nothing, redraw } from "../../lib/lit.js";
import { go } from "../../lib/router.js";
import { importSettings, typedName } from "./creating.js";
import { optionSchema } from "./options-form.js";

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

/** @param {File} file */
const identity = (file) => `${file.name}/${file.size}/${file.lastModified}`;

/** @param {import("../../lib/page.js").Page} page */
export async function uploadCard(page) {
  const schema = await optionSchema();
  let settings = importSettings(schema);
  /** @type {File[]} */
  let files = [];
  let isDraggedOver = false;
  let sentShare = 0;
  let transfer = new AbortController();

  /** @param {File[]} chosen */
  function choose(chosen) {
    if (sending.busy) return;
    files = [...new Map(chosen.map((file) => [identity(file), file])).values()];
    files.sort((one, other) => one.name.localeCompare(other.name));
    // The form hides with its last file, and what it held is not meant for the next ones.
    if (!files.length) settings = importSettings(schema);
    sending.error = "";
    redraw();
  }

  /** @param {{ target: HTMLInputElement }} event */
  function pick({ target }) {
    choose([...files, ...(target.files ?? [])]);
    // Otherwise a file that was removed from the list could not be chosen again.
    target.value = "";
  }

  /** Files may be dropped anywhere on the page. @param {DragEvent} event */
  function drag(event) {
    const dragged = event.dataTransfer;
    if (!dragged?.types.includes("Files")) return;
    event.preventDefault();
    isDraggedOver = event.type === "dragover";
    redraw();
    if (event.type === "drop")
      attempt(() => droppedFiles(dragged).then((more) => choose([...files, ...more])));
  }
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"]))
    addEventListener(type, drag, { signal: page.signal });

  /** @param {number} share */
  function showProgress(share) {
    sentShare = share;
    redraw();
  }

  // An upload goes on while the user looks at other pages.
  const sending = submission(async (values) => {
    const body = new FormData();
    body.set("name", typedName(values) ?? "");
    body.set("options", JSON.stringify(settings.options()));
    for (const file of files) body.append("files", file);
    const { signal } = (transfer = new AbortController());
    addEventListener("beforeunload", (leaving) => leaving.preventDefault(), { signal });
    showProgress(0);
    try {
      const dataset = await upload("/datasets", body, showProgress, signal);
      if (page.signal.aborted) toast(`“${dataset.name}” is uploaded.`);
      else go(`/datasets/${dataset.id}`);
    } catch (error) {
      if (page.signal.aborted) toast(`The upload failed. ${messageOf(error)}`);
      else blame(settings.forms, error);
    } finally {
      transfer.abort();
    }
  });

  /** @param {File} file */
  const item = (file) =>
    html`<li>
      <span>${file.name}</span><small>${bytes(file.size)}</small>
      <button
        type="button"
        class="quiet small"
        aria-label="Remove ${file.name}"
        @click=${() => choose(files.filter((other) => other !== file))}
      >
        ✕
      </button>
    </li>`;

  return () => {
    const total = files.reduce((sum, file) => sum + file.size, 0);
    const progress = html`<progress value=${sentShare} aria-label="Upload"></progress>
      <span class="muted">${bytes(sentShare * total)} of ${bytes(total)}</span>`;
    return html`<section class="card stack" aria-label="Upload">
      <label class="drop-zone ${isDraggedOver ? "over" : ""}">
        <input type="file" multiple class="visually-hidden" @change=${pick} />
        <strong>Drop files here, or <span class="link">choose them</span></strong>
        <small
          >NetCDF, GRIB, CSV and other text tables, workbooks, or zips. Files chosen together become one
          dataset.</small
        >
      </label>
      <form class="stack" ?hidden=${!files.length} @submit=${sending.submit}>
        <ul class="chosen-files" aria-label="Chosen files">
          ${files.map(item)}
        </ul>
        ${keyed(settings, settings.template())}${sending.note()}
        <div class="row">
          <button class="primary" ?disabled=${sending.busy}>
            Upload ${count(files.length, "file")} (${bytes(total)})
          </button>
          <button type="button" @click=${() => (sending.busy ? transfer.abort() : choose([]))}>Cancel</button>
          ${sending.busy ? progress : nothing}
        </div>
      </form>
    </section>`;
  };
}
