// Elements, and their words in the chosen language. Text is never parsed as markup.
import { MESSAGES } from "./messages.js";

export const $ = (selector) => document.querySelector(selector);

// A browser may forbid storage, and the page works without it.
export function recall(storage, key) {
  try {
    return window[storage].getItem(key);
  } catch {
    return null;
  }
}

export function remember(storage, key, value) {
  try {
    window[storage].setItem(key, value);
  } catch {}
}

let language = recall("localStorage", "language") ?? navigator.language.slice(0, 2);

function words(key, values = []) {
  const pattern = MESSAGES[key][language === "zh" ? 0 : 1];
  return pattern.replace(/\{(\d)\}/g, (_, index) => values[index].toLocaleString("en"));
}

export function translate(root = document) {
  document.documentElement.lang = language === "zh" ? "zh-Hans" : "en";
  $("#language").lang = language === "zh" ? "en" : "zh-Hans";
  for (const node of root.querySelectorAll("[data-text], [data-label], [data-placeholder]")) {
    const { text, values, label, placeholder } = node.dataset;
    if (text) node.textContent = words(text, JSON.parse(values ?? "[]"));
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
export function say(node, key = "", ...values) {
  Object.assign(node.dataset, { text: key, values: JSON.stringify(values) });
  node.textContent = key && words(key, values);
  return node;
}

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const phrase = (key, ...values) => say(element("span"), key, ...values);

/** Something to tell the user: one of our messages, and perhaps the service's own words. */
export class Problem extends Error {
  constructor(key, { values = [], detail = "" } = {}) {
    super(key);
    Object.assign(this, { key, values, detail });
  }
}

export function showProblem(node, error) {
  const { key, values, detail } =
    error instanceof Problem ? error : new Problem("failed", { detail: String(error) });
  node.replaceChildren(phrase(key, ...values));
  if (detail) node.append(element("small", { lang: "en" }, detail));
  return node;
}
