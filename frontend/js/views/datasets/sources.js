/** Datasets that are not uploaded: generated ones, and files on the server's own disk. */

import { field, optionList } from "../../components/old/controls.js";
import { schemaForm } from "../../components/old/schema-form.js";
import { api } from "../../lib/api.js";
import { element, find, html } from "../../lib/html.js";
import { creationDialog, importSettings, nameField } from "./creating.js";

export async function generate() {
  const generators = await api.get("/generators");
  const choices = optionList(generators.map(({ name, title }) => [name, title]));
  const select = find(element`<div><select>${choices}</select></div>`, "select", HTMLSelectElement);
  const name = nameField("The generator's own");
  const parameters = element`<div class="stack"></div>`;
  let form = schemaForm({});
  function choose() {
    const { description, schema } = generators[select.selectedIndex];
    form = schemaForm(schema);
    parameters.replaceChildren(element`<p class="muted">${description}</p>`, form.element);
  }
  select.onchange = choose;
  choose();
  creationDialog("Generate synthetic data", {
    content: html`<p>Its drift and diffusion are known, so you can see how well a method recovers them.</p>
      <div class="fields">${field("Generator", select)}${name.element}</div>
      ${parameters}`,
    action: "Generate",
    create: () =>
      api.post("/datasets/synthetic", {
        body: { generator: select.value, name: name.value(), ...form.values() },
      }),
    showError: (failure) => form.showError(failure),
  });
}

export async function importFromServer() {
  const paths = Object.assign(document.createElement("textarea"), {
    rows: 3,
    required: true,
    spellcheck: false,
  });
  const help =
    "One on each line, under a folder in DRIFTMAP_IMPORT_ROOTS. They are only read, and stay where they are.";
  const settings = await importSettings();
  creationDialog("Import from the server's disk", {
    content: [field("Files or folders", paths, help), settings.element],
    action: "Import",
    create() {
      const lines = paths.value.split("\n").map((line) => line.trim());
      return api.post("/datasets/from-server", {
        body: { paths: lines.filter(Boolean), ...settings.values() },
      });
    },
    showError: settings.showError,
  });
}
