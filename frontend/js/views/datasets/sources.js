/** Datasets that are not uploaded: generated ones, and files on the server's own disk. */

import { selectField, textField } from "../../components/controls.js";
import { schemaForm } from "../../components/schema-form.js";
import { api } from "../../lib/api.js";
import { html, redraw } from "../../lib/lit.js";
import { creationDialog, importSettings, nameField, typedName } from "./creating.js";
import { optionSchema } from "./options-form.js";

export async function generate() {
  const generators = (await api.get("/generators")).map((one) => ({ ...one, form: schemaForm(one.schema) }));
  const options = generators.map(({ name, title }) => [name, title]);
  let [chosen] = generators;
  /** @param {string} name */
  function choose(name) {
    chosen = generators.find((one) => one.name === name) ?? chosen;
    redraw();
  }
  creationDialog("Generate synthetic data", {
    content: () =>
      html`<p>Its drift and diffusion are known, so you can see how well a method recovers them.</p>
        <div class="fields">
          ${selectField({ label: "Generator", options, value: chosen.name, onChange: choose })}${nameField("The generator's own")}
        </div>
        <p class="muted">${chosen.description}</p>
        ${chosen.form.template()}`,
    action: "Generate",
    create: (values) =>
      api.post("/datasets/synthetic", {
        body: { generator: chosen.name, name: typedName(values), ...chosen.form.values() },
      }),
    forms: () => [chosen.form],
  });
}

export async function importFromServer() {
  const help =
    "One on each line, under a folder in DRIFTMAP_IMPORT_ROOTS. They are only read, and stay where they are.";
  const settings = importSettings(await optionSchema());
  creationDialog("Import from the server's disk", {
    content: () => [
      textField({
        label: "Files or folders",
        name: "paths",
        help,
        rows: 3,
        required: true,
        spellcheck: false,
      }),
      settings.template(),
    ],
    action: "Import",
    create(values) {
      const paths = values.paths
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean);
      return api.post("/datasets/from-server", {
        body: { paths, name: typedName(values), options: settings.options() },
      });
    },
    forms: () => settings.forms,
  });
}
