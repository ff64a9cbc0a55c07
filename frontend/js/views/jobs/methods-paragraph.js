/** A finished job's methods paragraph, to copy into a paper. */

import { closeButton, openDialog } from "../../components/dialog.js";
import { button } from "../../components/form.js";
import { copy } from "../../components/states.js";
import { api } from "../../lib/api.js";
import { html, nothing } from "../../lib/lit.js";

/** @param {string} job_id */
async function show(job_id) {
  const { methods_paragraph: text } = await api.get("/jobs/{job_id}/result", { path: { job_id } });
  openDialog(
    "Methods paragraph",
    html`<p style="overflow-wrap: anywhere">${text}</p>
      <div class="actions">${closeButton()}${button("Copy", () => copy(text), "primary")}</div>`,
  );
}

/** @param {import("../../lib/jobs.js").Job} job */
export const methodsButton = ({ id, status }) =>
  status === "succeeded" ? button("For a paper", () => show(id), "quiet small") : nothing;
