// A card for each question, the newest first. The current one is marked in the passage.
import { $, element, phrase, say, showProblem } from "./dom.js";
import { marked } from "./marks.js";
import { markPassage, onPassageChange, passageText } from "./passage.js";

const LABELS = { SUPPORTS: "supported", REFUTES: "refuted" };
const cards = []; // those that were answered from a passage

const percent = (p) => (p < 0.001 ? "<0.1%" : `${(100 * p).toFixed(1)}%`);
const hasMarks = (spans) => spans.answer.length + spans.evidence.length > 0;

function spansOf(found) {
  const whole = Number.isInteger(found.start) ? [found] : [];
  return { answer: found.parts?.length ? found.parts : whole, evidence: found.evidence };
}

function headline(found, passage) {
  if (found.answer) return element("strong", { lang: "zh" }, found.answer);
  const label = LABELS[found.label];
  const node = element("strong", { className: label ?? "unsaid" });
  return say(node, label ?? (passage === null ? "undecided" : "unsaid"));
}

function probability(value) {
  const meter = element("meter", { value, ariaHidden: "true" });
  const parts = [meter, phrase("probability"), " ", percent(value)];
  return element("span", { className: "probability quiet" }, ...parts);
}

function quotation(sentence, spans, passage) {
  const text = marked(sentence.text, { answer: spans.answer }, sentence.start);
  const source = passage === null ? [element("cite", { className: "quiet" }, sentence.document)] : [];
  return element("blockquote", { lang: "zh" }, ...text, ...source);
}

function runnersUp(alternatives) {
  const items = alternatives.map((other) => {
    const name = element("b", {}, other.answer || phrase("unsaid"));
    return element("span", {}, name, " ", percent(other.probability));
  });
  return element("p", { className: "others quiet" }, phrase("runnersUp"), ...items);
}

function select(current) {
  for (const card of cards) {
    const isEarlier = card.passage !== passageText();
    card.article.ariaCurrent = card === current ? "true" : null;
    card.button.hidden = isEarlier || !hasMarks(card.spans);
    card.earlier.hidden = !isEarlier;
  }
  if (current) markPassage(current.spans);
}

function addCard(article, passage, spans) {
  const button = say(element("button", { type: "button", className: "link" }), "show");
  const earlier = say(element("span", { className: "quiet" }), "earlier");
  const card = { article, passage, spans, button, earlier };
  button.addEventListener("click", () => {
    select(card);
    $("#sheet").scrollIntoView({ block: "nearest" });
  });
  article.querySelector(".heading").append(button, earlier);
  cards.push(card);
  // A slow answer must take the marks neither from a later question nor into another text.
  const isLatest = article === $("#answers").firstElementChild && passage === passageText();
  select(isLatest ? card : cards.find((other) => other.article.ariaCurrent));
}

/** Show a question at once, and its answer when it comes. `passage` is null for the documents. */
export async function showAnswer(question, passage, pending) {
  const heading = element("div", { className: "heading" }, element("h3", { lang: "zh" }, question));
  const waiting = say(element("p", { className: "quiet" }), "reading");
  const article = element("article", { className: "card" }, heading, waiting);
  $("#answers").prepend(article);
  article.scrollIntoView({ block: "nearest" });
  try {
    const found = await pending;
    const spans = spansOf(found);
    const result = [headline(found, passage), probability(found.probability)];
    waiting.replaceWith(
      element("p", { className: "result" }, ...result),
      ...found.evidence.map((sentence) => quotation(sentence, spans, passage)),
      ...(found.alternatives?.length ? [runnersUp(found.alternatives)] : []),
    );
    if (passage !== null) addCard(article, passage, spans);
  } catch (error) {
    waiting.replaceWith(showProblem(element("p", { className: "error" }), error));
  }
  // It has grown. If the user has scrolled away meanwhile, leave them there.
  const { top } = article.getBoundingClientRect();
  if (top > 0 && top < innerHeight) article.scrollIntoView({ block: "nearest" });
}

onPassageChange(() => select(null));
