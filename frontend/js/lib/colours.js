/** Colour maps that are safe for colour blindness. */

import THEME from "../../plotly-theme.json" with { type: "json" };

/** @typedef {"diverging" | "sequential"} Scale */

/** Each choice has a map for either kind of scale. @type {Record<string, { label: string } & Record<Scale, keyof typeof THEME.scales>>} */
export const COLOUR_MAPS = {
  viridis: { label: "Viridis, or blue to red", sequential: "sequential", diverging: "diverging" },
  magma: { label: "Magma, or purple to orange", sequential: "magma", diverging: "purple-orange" },
  cividis: { label: "Cividis, or teal to brown", sequential: "cividis", diverging: "teal-brown" },
  blues: {
    label: "Yellow to blue, or purple to green",
    sequential: "yellow-blue",
    diverging: "purple-green",
  },
};

/** Evenly spaced colours, and those of values past the limits. @param {Scale} scale @param {string | null} [choice] */
export function colourMap(scale, choice) {
  const chosen = Object.hasOwn(COLOUR_MAPS, choice ?? "") ? `${choice}` : "viridis";
  const { colours, under, over } = THEME.scales[COLOUR_MAPS[chosen][scale]];
  return { colours: colours.split(" "), under, over };
}
