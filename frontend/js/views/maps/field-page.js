/** What the map views of a field job share: its axes, and the choice of quantity and colour limits. */

import { choiceControl, inputControl, selectControl } from "../../components/old/controls.js";
import { parseBox } from "../../components/map/geometry.js";
import { api } from "../../lib/api.js";
import { number } from "../../lib/format.js";
import { geography } from "../../lib/geography.js";
import { find, html, stylesheet } from "../../lib/html.js";

/** @typedef {Awaited<ReturnType<typeof openField>>} FieldPage */

const MAIN_QUANTITIES = ["drift", "diffusion", "value"];
export const QUANTITY_KEYS = ["coefficient", "threshold"];
export const LIMIT_KEYS = ["min", "max"];

/** @param {import("../../lib/page.js").JobPage} page */
export async function openField(page) {
  const [axes, ground] = await Promise.all([
    api.get("/jobs/{job_id}/axes", { path: { job_id: page.job.id }, signal: page.signal }),
    page.dataset.is_grid ? geography(page) : undefined,
    stylesheet("/css/views/maps.css"),
  ]);
  return Object.assign(page, { axes, ground });
}

/** The chosen quantity, as query parameters. @param {FieldPage} page */
export function quantity(page) {
  const { name } =
    page.axes.quantities.find(({ name }) => name === page.get("coefficient")) ?? page.axes.quantities[0];
  return {
    coefficient: name,
    threshold: name === "tail_probability" ? (page.number("threshold") ?? undefined) : undefined,
  };
}

/** @param {FieldPage} page @param {string} name */
export const quantityLabel = (page, name) =>
  page.axes.quantities.find((one) => one.name === name)?.label ?? name;

/** @param {FieldPage} page */
export function quantityControls(page) {
  const coefficients = page.axes.quantities;
  const shared = { key: "coefficient", fallback: "drift", clears: [...LIMIT_KEYS, "spread"] };
  const isFlux = /^W m/.test(coefficients.find(({ name }) => name === "value")?.units ?? "");
  const options = { drift: "Drift", diffusion: "Diffusion", value: isFlux ? "Flux" : "Value" };
  const others = coefficients
    .filter(({ name }) => !MAIN_QUANTITIES.includes(name))
    .map(({ name, label }) => [name, label]);
  const threshold = inputControl(page, {
    key: "threshold",
    label: "Increment past",
    type: "number",
    placeholder: "Auto",
  });
  page.watch(["coefficient"], () => (threshold.hidden = quantity(page).coefficient !== "tail_probability"));
  return html`${choiceControl(page, { ...shared, label: "Show", options })}
  ${others.length > 0 && selectControl(page, { ...shared, label: "Other quantity", options: [["drift", "Choose…"], ...others] })}
  ${threshold}`;
}

/** Two boxes for typed colour limits. `apply` lays them over the robust ones, which show as placeholders. @param {FieldPage} page */
export function limitControls(page) {
  const boxes = [
    inputControl(page, { key: "min", label: "Colour from", type: "number" }),
    inputControl(page, { key: "max", label: "Colour to", type: "number" }),
  ];
  const inputs = boxes.map((box) => find(box, "input", HTMLInputElement));
  return {
    boxes,
    /** @param {[number, number]} robust @returns {[number, number]} */
    apply(robust) {
      const [low, high] = LIMIT_KEYS.map((key, side) => page.number(key) ?? robust[side]);
      const ordered = low < high;
      inputs.forEach((input, side) => {
        const hint = number(robust[side]);
        if (input.placeholder !== hint) input.placeholder = hint;
        input.ariaInvalid = ordered ? null : "true";
        input.title = ordered ? "" : "The first limit must be below the second.";
      });
      return ordered ? [low, high] : robust;
    },
  };
}

/** @param {FieldPage} page @param {string} label */
export function boxControl(page, label) {
  const hint = "Type south, north, west and east in degrees, such as 30, 45, -75, -50.";
  return inputControl(page, {
    key: "box",
    label,
    placeholder: "S, N, W, E",
    size: 14,
    check: (text) => (parseBox(text) ? "" : hint),
  });
}

/** @param {FieldPage} page */
export const dragControl = (page) =>
  choiceControl(page, {
    key: "drag",
    label: "Drag to",
    options: { zoom: "Zoom", pan: "Pan", box: "Average" },
  });
