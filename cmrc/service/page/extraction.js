// Extraction: from typed names to a schema, and from what was found to marks and a list by type.
import { element, phrase, say } from "./dom.js";
import { Problem } from "./problems.js";

const KEYS = ["entities", "relations", "events", "opinions"];
const COLOURS = 6; // as in page.css

/** Names of entity types, or a whole schema in JSON. A space parts only Chinese names. */
export function schemaFrom(written) {
  if (!written.startsWith("{")) {
    const names = written.split(/[,，、;；]|(?<=\p{sc=Han})\s+(?=\p{sc=Han})/u);
    return { entities: names.map((name) => name.trim()).filter(Boolean) };
  }
  try {
    return JSON.parse(written);
  } catch {
    throw new Problem("schema_not_json");
  }
}

export const isExtraction = (found) => KEYS.some((key) => key in found);

/** An item's spans. The first names it. */
function partsOf(item) {
  if (item.trigger) return [item.trigger, ...item.arguments];
  return item.head ? [item.head, item.tail] : item.aspect ? [item.aspect, item.opinion] : [item];
}

/** Each type that was found, with its items and its colour. */
function byType(found) {
  const types = new Map();
  for (const key of KEYS) {
    for (const item of found[key] ?? []) {
      const { type: name, polarity } = item;
      const id = JSON.stringify([key, name, polarity]);
      if (!types.has(id)) types.set(id, { name, polarity, className: `type${types.size % COLOURS}`, items: [] });
      types.get(id).items.push(partsOf(item));
    }
  }
  return [...types.values()];
}

export function typedSpans(found) {
  return byType(found).flatMap(({ className, items }) => items.flat().map((span) => ({ ...span, className })));
}

function wordsOf([first, ...others]) {
  const rest = others.map(({ role, text }) => (role ? `${role}：${text}` : text));
  return rest.length ? `${first.text} → ${rest.join("，")}` : first.text;
}

export function extractedList(found) {
  const rows = byType(found).map(({ name, polarity, className, items }) => {
    const label = element("mark", { className }, polarity ? phrase(polarity) : name);
    const listed = [...new Set(items.map(wordsOf))].map((words) => element("dd", {}, words));
    return element("div", {}, element("dt", {}, label), ...listed);
  });
  if (!rows.length) return say(element("strong", { className: "unsaid" }), "nothingFound");
  return element("dl", { className: "extracted", lang: "zh" }, ...rows);
}
