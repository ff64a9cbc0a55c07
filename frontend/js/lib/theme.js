/** Light and dark. CSS follows by itself; figures ask for their colours here and redraw on "themechange". */

import { redraw } from "./lit.js";

/** @typedef {"light" | "dark"} Theme */

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** @returns {Theme} */
export function currentTheme() {
  const chosen = document.documentElement.dataset.theme;
  return (chosen ? chosen === "dark" : systemIsDark.matches) ? "dark" : "light";
}

/** @type {Map<string, string>} */
const resolved = new Map();

/** A CSS colour such as "var(--ink)", as "rgb(...)". @param {string} colour @param {Theme} theme */
export function resolveColour(colour, theme) {
  if (!resolved.has(theme + colour)) {
    const probe = document.createElement("span");
    probe.dataset.theme = theme;
    probe.style.color = colour;
    document.body.append(probe);
    resolved.set(theme + colour, getComputedStyle(probe).color);
    probe.remove();
  }
  return resolved.get(theme + colour) ?? colour;
}

function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
  dispatchEvent(new Event("themechange"));
  redraw();
}

export function switchTheme() {
  localStorage.setItem("theme", currentTheme() === "dark" ? "light" : "dark");
  applyTheme();
}

systemIsDark.addEventListener("change", applyTheme);
applyTheme();
