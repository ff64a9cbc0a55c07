/** Templates whose values reach the page through the DOM, never as markup, so users' text stays text.
 * They cannot update: write new code with lit.js. This file and components/old/ go with their last user. */

import { render } from "./lit.js";

const HOLE = /\{\{(\d+)\}\}/g;
const ATTRIBUTE_WITH_HOLE = /(?<=\s)[\w-]+=(?="[^"]*\{\{|\{\{)/g;
const PREFIX = "hole:";
const ONLY_HOLE = /^\{\{(\d+)\}\}$/;

/** @type {WeakMap<TemplateStringsArray, HTMLTemplateElement>} */
const templates = new WeakMap();

/** @param {TemplateStringsArray} strings */
function compile(strings) {
  const template = document.createElement("template");
  const marked = strings.reduce((markup, next, index) => {
    const inTag = markup.lastIndexOf("<") > markup.lastIndexOf(">");
    return markup + (inTag ? `{{${index - 1}}}` : `<!--{{${index - 1}}}-->`) + next;
  });
  // Under its own name, the browser would act on an attribute's placeholder: fetch it, or compile it.
  template.innerHTML = marked.replace(ATTRIBUTE_WITH_HOLE, `${PREFIX}$&`);
  templates.set(strings, template);
  return template;
}

/**
 * Content as arguments for `append`: arrays are flattened, and null and false are dropped.
 * @param {unknown} content
 * @returns {(Node | string)[]}
 */
export function nodes(content) {
  if (Array.isArray(content)) return content.flatMap(nodes);
  if (content == null || content === false) return [];
  if (typeof content === "symbol") return [];
  if (typeof content === "object" && ("_$litType$" in content || "_$litDirective$" in content)) {
    const fragment = document.createDocumentFragment();
    render(content, fragment);
    return [...fragment.childNodes];
  }
  return [content instanceof Node ? content : String(content)];
}

/** @param {Element} target @param {Attr} attribute @param {unknown[]} values */
function fillAttribute(target, { name: marked, value: text }, values) {
  const name = marked.slice(PREFIX.length);
  const hole = ONLY_HOLE.exec(text);
  const value = hole ? values[+hole[1]] : text.replace(HOLE, (_, index) => String(values[index] ?? ""));
  target.removeAttribute(marked);
  if (name.startsWith("on")) {
    if (typeof value === "function") target.addEventListener(name.slice(2), /** @type {any} */ (value));
  } else if (name.startsWith("aria-") && typeof value === "boolean") {
    target.setAttribute(name, String(value));
  } else if (value != null && value !== false) {
    target.setAttribute(name, value === true ? "" : String(value));
  }
}

/**
 * Values may be text, nodes or arrays of them. In an attribute, false and null remove it, and a function
 * in `onclick` and the like is a listener. A `<textarea>` takes no values: set its `value`.
 * @param {TemplateStringsArray} strings
 * @param {unknown[]} values
 */
export function html(strings, ...values) {
  const fragment = document.importNode((templates.get(strings) ?? compile(strings)).content, true);
  const walker = document.createTreeWalker(fragment, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_COMMENT);
  const found = [];
  while (walker.nextNode()) found.push(walker.currentNode);
  for (const node of found) {
    if (node instanceof Comment) {
      const hole = ONLY_HOLE.exec(node.data);
      if (hole) node.replaceWith(...nodes(values[+hole[1]]));
    } else if (node instanceof Element) {
      for (const attribute of [...node.attributes]) {
        if (attribute.name.startsWith(PREFIX)) fillAttribute(node, attribute, values);
      }
    }
  }
  return fragment;
}

/**
 * As `html`, for a template with one root: that element.
 * @param {TemplateStringsArray} strings
 * @param {unknown[]} values
 */
export function element(strings, ...values) {
  return /** @type {HTMLElement} */ (html(strings, ...values).firstElementChild);
}

export { find, stylesheet, uniqueId } from "./dom.js";
