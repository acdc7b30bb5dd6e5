// Elements, and their words in the chosen language. Text is never parsed as markup.
import { MESSAGES } from "./messages.js";
import { FILE_KINDS, REFUSALS } from "./refusals.js";
import { recall, remember } from "./storage.js";

export const $ = (selector) => document.querySelector(selector);

let language = recall("localStorage", "language") ?? navigator.language.slice(0, 2);

function words(key, values = {}) {
  const pattern = (REFUSALS[key] ?? MESSAGES[key])[language === "zh" ? 0 : 1];
  const shown = { ...values, ...(language === "zh" && { kind: FILE_KINDS[values.kind] ?? values.kind }) };
  return pattern.replace(/\{(\w+)\}/g, (_, name) => (shown[name] ?? "").toLocaleString("en"));
}

export function translate(root = document) {
  document.documentElement.lang = language === "zh" ? "zh-Hans" : "en";
  $("#language").lang = language === "zh" ? "en" : "zh-Hans";
  for (const node of root.querySelectorAll("[data-text], [data-label], [data-placeholder]")) {
    const { text, values, label, placeholder } = node.dataset;
    if (text) node.textContent = words(text, JSON.parse(values ?? "{}"));
    if (label) node.setAttribute("aria-label", words(label));
    if (placeholder) node.placeholder = words(placeholder);
  }
}

export function switchLanguage() {
  language = language === "zh" ? "en" : "zh";
  remember("localStorage", "language", language);
  translate();
}

/** Give a node a message, which follows the language from then on. With no key, empty it. */
export function say(node, key = "", values = {}) {
  Object.assign(node.dataset, { text: key, values: JSON.stringify(values) });
  node.textContent = key && words(key, values);
  return node;
}

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const phrase = (key, values) => say(element("span"), key, values);

/** A double click acts once, even if the first click has put another button under the pointer. */
export function onSingleClick(button, act = () => {}) {
  button.addEventListener("click", (event) => (event.detail > 1 ? event.preventDefault() : act()));
  return button;
}

export function linkButton(key, act) {
  return onSingleClick(say(element("button", { type: "button", className: "link" }), key), act);
}
