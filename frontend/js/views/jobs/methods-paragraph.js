/** A finished job's methods paragraph, to copy into a paper. */

import { closeButton, openDialog } from "../../components/dialog.js";
import { attempt, toast } from "../../components/states.js";
import { api } from "../../lib/api.js";
import { copy } from "../../lib/download.js";
import { html, nothing } from "../../lib/lit.js";

/** @param {string} job_id */
async function show(job_id) {
  const { methods_paragraph: text } = await api.get("/jobs/{job_id}/result", { path: { job_id } });
  const take = () => attempt(() => copy(text).then(() => toast("Copied.")));
  openDialog(
    "Methods paragraph",
    html`<p style="overflow-wrap: anywhere">${text}</p>
      <div class="actions">
        ${closeButton()}<button type="button" class="primary" @click=${take}>Copy</button>
      </div>`,
  );
}

/** @param {import("../../lib/jobs.js").Job} job */
export const methodsButton = ({ id, status }) =>
  status === "succeeded"
    ? html`<button type="button" class="quiet small" @click=${() => attempt(() => show(id))}>
        For a paper
      </button>`
    : nothing;
