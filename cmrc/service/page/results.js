// What the service found, as the body of a card: the answer, its evidence and the runners-up.
import { element, phrase, say } from "./dom.js";
import { extractedList, isExtraction, typedSpans } from "./extraction.js";
import { marked } from "./marks.js";

const LABELS = { SUPPORTS: "supported", REFUTES: "refuted" };
const LEAST_SHOWN = 0.01;

const percent = (p) => (p < 0.001 ? "<0.1%" : `${(100 * p).toFixed(1)}%`);
const unsaid = ({ passage, kind }) => (passage === null ? "undecided" : kind === "claim" ? "unsaid" : "unfound");

export function spansOf(found) {
  if (isExtraction(found)) return { typed: typedSpans(found) };
  const whole = Number.isInteger(found.start) ? [found] : [];
  return { answer: found.parts?.length ? found.parts : whole, evidence: found.evidence };
}

function withLabel(answer, asked) {
  const option = asked.options.find(({ text }) => text === answer);
  return option ? `${option.label}. ${answer}` : answer;
}

function headline(found, asked) {
  const strong = (text) => element("strong", { lang: "zh" }, text);
  const filled = found.parts?.length ? found.answer.split("；") : [];
  const texts = filled.includes("") ? filled : (found.parts ?? []).map((part) => part.text);
  if (texts.length > 1) {
    const items = texts.map((text) => element("li", {}, text ? strong(text) : phrase(unsaid(asked))));
    return element("ol", { className: "parts" }, ...items);
  }
  if (found.answer) return strong(withLabel(found.answer, asked));
  const label = LABELS[found.label];
  return say(element("strong", { className: label ?? "unsaid" }), label ?? unsaid(asked));
}

function probability(value) {
  const meter = element("meter", { value, ariaHidden: "true" });
  const parts = [meter, phrase("probability"), " ", percent(value)];
  return element("span", { className: "probability quiet" }, ...parts);
}

function quotation(sentence, found, asked) {
  // Offsets hold only within one document.
  const isHere = (span) => (span.document ?? found.document) === sentence.document;
  const answer = spansOf(found).answer.filter((span) => asked.passage !== null || isHere(span));
  const quoted = element("blockquote", { lang: "zh" }, ...marked(sentence.text, { answer }, sentence.start));
  if (asked.passage === null) {
    const page = sentence.page ? [" · ", phrase("page", { page: String(sentence.page) })] : [];
    quoted.append(element("cite", { className: "quiet" }, sentence.document, ...page));
  }
  return quoted;
}

/** One holds the other, or the end of one is the start of the other where they stand in `text`. */
function overlap(a, b, text) {
  const runsInto = (left, right) =>
    Array.from(right, (_, at) => at + 1).some(
      (shared) => left.endsWith(right.slice(0, shared)) && text.includes(left + right.slice(shared)),
    );
  return a.includes(b) || b.includes(a) || runsInto(a, b) || runsInto(b, a);
}

/** Those that are likely enough to matter, and are not the answer again with other edges. */
function rivals(found, asked) {
  const text = asked.passage ?? found.evidence.map((sentence) => sentence.text).join("");
  const items = found.parts?.length ? found.parts.map((part) => part.text) : [found.answer];
  const repeats = (piece) => items.some((item) => overlap(item, piece, text));
  return (found.alternatives ?? []).filter(({ answer, probability }) => {
    if (probability < LEAST_SHOWN) return false;
    return asked.options.length || !answer || !found.answer || !answer.split("；").every(repeats);
  });
}

function runnersUp(found, asked) {
  const items = rivals(found, asked).map((other) => {
    const name = element("b", {}, withLabel(other.answer, asked) || phrase(unsaid(asked)));
    return element("span", {}, name, " ", percent(other.probability));
  });
  return items.length ? [element("p", { className: "others quiet" }, phrase("runnersUp"), ...items)] : [];
}

export function resultOf(found, asked) {
  if (isExtraction(found)) return [extractedList(found)];
  const isUndecided = found.label && !found.evidence.length;
  return [
    element("div", { className: "result" }, headline(found, asked), probability(found.probability)),
    ...found.evidence.map((sentence) => quotation(sentence, found, asked)),
    ...(isUndecided ? [say(element("p", { className: "quiet" }), "nothingDecides")] : []),
    ...runnersUp(found, asked),
  ];
}
