// A card for each question, the newest first. The current one is marked in the passage.
import { health, onHealthChange } from "./connection.js";
import { $, element, linkButton, phrase, say } from "./dom.js";
import { markPassage, onPassageChange, passageText, replacePassage } from "./passage.js";
import { showProblem } from "./problems.js";
import { answerTo } from "./requests.js";
import { resultOf, spansOf } from "./results.js";
import { keep, saveSoon } from "./storage.js";

const MOST_KEPT = 200;
// The oldest first. Each has what was `asked`, and then is `running`, or has `found` or `error`.
const cards = [];
let current = null;

const isEarlier = ({ asked }) => asked.passage !== null && asked.passage !== passageText();

function hasMarks({ asked, found }) {
  if (!found || asked.passage === null) return false;
  return Object.values(spansOf(found)).some((spans) => spans.length);
}

function select(card) {
  current = card;
  for (const one of cards) {
    one.article.ariaCurrent = one === card ? "true" : null;
    one.article.classList.toggle("earlier", isEarlier(one));
    one.show.hidden = isEarlier(one) || !hasMarks(one);
  }
  markPassage(card ? spansOf(card.found) : {});
}

/** The newest answer about the text as it is now. */
function selectLatest() {
  select(cards.findLast((card) => card.found && card.asked.passage === passageText()) ?? null);
}

function showSystem({ found, system }) {
  const isOther = found?.system && health && found.system !== health.system;
  say(system, isOther ? "answeredBy" : "", { system: found?.system });
}

function render(card) {
  const { asked, found, error, running, body } = card;
  const line = (...children) => element("p", { className: "status" }, ...children);
  const quiet = (key) => say(element("span", { className: "quiet" }), key);
  if (found) body.replaceChildren(...resultOf(found, asked));
  else if (running) body.replaceChildren(line(quiet("reading"), linkButton("cancel", () => running.abort())));
  else {
    const cause = error ? showProblem(element("span", { className: "error" }), error) : quiet("cancelled");
    body.replaceChildren(line(cause, linkButton("retry", () => run(card))));
  }
  showSystem(card);
}

function addCard(asked, found) {
  const card = { asked, found, body: element("div", { className: "body" }) };
  card.system = element("p", { className: "system quiet" });
  card.show = linkButton("show", () => {
    select(card);
    $("#sheet").scrollIntoView({ block: "nearest" });
  });
  const bringBack = linkButton("bringBack", () => {
    replacePassage(asked.passage);
    if (card.found) select(card);
  });
  const again = linkButton("askAgain", () => ask({ ...asked, passage: passageText() }));
  card.article = element(
    "article",
    { className: `card ${asked.passage === null ? "of-documents" : "of-passage"}` },
    element("p", { className: "outdated" }, phrase("earlier"), again, bringBack),
    element("div", { className: "heading" }, element("h3", { lang: "zh" }, asked.question), card.show),
    card.body,
    card.system,
  );
  cards.push(card);
  $("#answers").prepend(card.article);
  return card;
}

async function run(card) {
  const { signal } = (card.running = new AbortController());
  // The button that had the focus is about to go.
  const rerender = () => {
    const hadFocus = card.body.contains(document.activeElement);
    render(card);
    if (hadFocus) card.body.querySelector("button")?.focus();
  };
  rerender();
  select(current);
  try {
    card.found = await answerTo(card.asked, signal);
  } catch (error) {
    card.error = signal.aborted ? null : error;
  }
  card.running = null;
  rerender();
  saveSoon();
  // A slow answer must take the marks neither from a later question nor into another text.
  selectLatest();
  // It has grown. If the user has scrolled away meanwhile, leave them there.
  const { top } = card.article.getBoundingClientRect();
  if (top > 0 && top < innerHeight) card.article.scrollIntoView({ block: "nearest" });
}

/** Show a question at once, and its answer when it comes. One that is under way is not sent twice. */
export function ask(asked) {
  const same = ({ kind, question, options, passage }) => JSON.stringify([kind, question, options, passage]);
  let card = cards.find((one) => one.running && same(one.asked) === same(asked));
  if (!card) run((card = addCard(asked)));
  card.article.scrollIntoView({ block: "nearest" });
  saveSoon();
}

/** Many questions share a passage, which is kept once. */
function snapshot() {
  const kept = cards.slice(-MOST_KEPT);
  const passages = [...new Set(kept.map(({ asked }) => asked.passage))];
  const numbered = (asked) => ({ ...asked, passage: passages.indexOf(asked.passage) });
  return { passages, cards: kept.map(({ asked, found }) => ({ asked: numbered(asked), found })) };
}

const saved = keep("answers", snapshot);
for (const { asked, found } of saved?.cards ?? []) {
  render(addCard({ ...asked, passage: saved.passages[asked.passage] }, found));
}
onPassageChange(selectLatest);
onHealthChange(() => cards.forEach(showSystem));
