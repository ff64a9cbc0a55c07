/** Taking things away as files. */

/** @param {string} name @param {Blob | string} content A blob, or an address. */
export function save(name, content) {
  const url = typeof content === "string" ? content : URL.createObjectURL(content);
  const safeName = name.replace(/[^\p{L}\p{N}._]+/gu, "-").replace(/^[-.]+|-(?=\.)/g, "");
  Object.assign(document.createElement("a"), { href: url, download: safeName }).click();
  if (url !== content) setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** @param {unknown} value */
function cell(value) {
  if (typeof value === "number") return Number.isNaN(value) ? "" : String(value);
  // A spreadsheet would run text that starts like a formula.
  const text = String(value ?? "").replace(/^(?=\s*[=+\-@]|[\t\r])/, "'");
  return /[",;\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {unknown[][]} rows The header first. */
export function csv(rows) {
  // The byte-order mark tells Excel that units such as m⁻² are UTF-8.
  return new Blob(["\ufeff", ...rows.map((row) => `${row.map(cell).join(",")}\r\n`)], { type: "text/csv" });
}
