// Draws the report from the data that report.py embeds. Text only ever enters as text nodes.
"use strict";

// Only one page of questions is in the document, so thousands open as promptly as a few.
const PAGE_SIZE = 25;
const GUESSED =
  "The passage has this answer more than once, and the answer file does not say where. " +
  "The likeliest place is marked.";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const hasReference = (item) => item.reference !== null;
const isScored = data.questions.some(hasReference);
const count = (number) => number.toLocaleString("en");
const percent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;
const interval = ([low, high]) => `95% interval ${percent(low)} to ${percent(high)}`;
const capital = (text) => text[0].toUpperCase() + text.slice(1);

function element(selector, children = [], properties = {}) {
  const [tag, ...classes] = selector.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  if (classes.length) made.className = classes.join(" ");
  for (const child of [children].flat()) made.append(child);
  return made;
}

const chinese = (selector, children) => element(selector, children, { lang: "zh" });

// Summary

function figure(name, value, detail) {
  return element("div.card", [
    element("dt", name),
    element("dd.figure", value),
    element("dd.quiet", detail),
  ]);
}

function chartRow(name, right, total, range) {
  const bar = element("div.bar");
  bar.style.width = percent(right / total);
  const plot = element("td.plot", element("div.track", bar));
  if (range) {
    const line = element("div.interval");
    line.style.left = percent(range[0]);
    line.style.width = percent(range[1] - range[0]);
    bar.after(line);
    plot.title = interval(range);
    plot.append(element("span.unseen", interval(range)));
  }
  return element("tr", [
    element("th", name, { scope: "row" }),
    plot,
    element("td", percent(right / total, 0)),
    element("td.quiet", range ? `${count(right)}/${count(total)}` : count(right)),
  ]);
}

function chart(selector, title, rows) {
  const table = element("table", [element("caption", title), element("tbody", rows)]);
  return element(selector, table);
}

function drawComparison() {
  const { verdicts, outcomes, differences } = data.against;
  const rows = Object.entries(outcomes).map(([outcome, qids]) =>
    chartRow(data.titles[outcome], qids.length, differences.length),
  );
  const title = `Answered differently: ${count(differences.length)} of ${count(data.total)}`;
  byId("comparison").hidden = false;
  byId("comparison").append(
    ...verdicts.map((verdict) => element("p", verdict)),
    chart("div", title, isScored && differences.length ? rows : []),
  );
}

// For the files of CMRC 2017.
function drawWordScores(ids) {
  const wrong = data.total - data.right;
  const softly = `One contains the other, similarity ≥ ${data.soft.threshold}`;
  byId("figures").append(
    figure("Exact match", percent(data.accuracy, 2), interval(data.interval)),
    figure("Soft match", percent(data.soft.accuracy, 2), softly),
    figure("Right answers", `${count(data.right)} of ${count(data.total)}`, ids),
  );
  if (data.against) {
    const { accuracy, name, interval: range } = data.against;
    byId("figures").append(figure(`Exact match of ${name}`, percent(accuracy, 2), interval(range)));
  }
  byId("bars-note").hidden = false;
  for (const [name, groups] of Object.entries(data.by)) {
    const rows = Object.entries(groups).map(([group, score]) =>
      chartRow(group, score.right, score.total, score.interval),
    );
    if (rows.length) byId("charts").append(chart("div.card", `By ${data.titles[name]}`, rows));
  }
  if (wrong) {
    const rows = Object.entries(data.errors).map(([kind, qids]) =>
      chartRow(data.titles[kind], qids.length, wrong),
    );
    byId("charts").append(chart("div.card.errors", "Share of the errors, by kind", rows));
  }
}

function drawScores(ids) {
  for (const [key, range] of Object.entries(data.intervals)) {
    const detail = `On ${count(data.totals[key])}, ${interval(range)}`;
    const card = figure(capital(data.titles[key]), percent(data[key], 2), detail);
    if (data.against && key in data.against.leads) {
      const { [key]: score, name } = data.against;
      card.append(element("dd.quiet", `${name}: ${percent(score, 2)}; ${data.standings[key]}`));
    }
    byId("figures").append(card);
  }
  byId("figures").append(figure("Questions", count(data.total), ids));
}

function drawSummary() {
  const [answers, reference, questions] = data.files;
  const on = `${data.subset ? `the ${data.subset} part of ` : ""}${questions}`;
  const hasAttention = data.questions.some((item) => item.attention);
  document.title = `${answers} · cmrc report`;
  byId("name").append(answers);
  byId("sources").append(
    reference && reference !== questions ? `Against ${reference}, on ${on}.` : `On ${on}.`,
    data.against ? ` Compared with ${data.against.name}.` : "",
    data.system ? ` ${hasAttention ? "Attention and evidence" : "Evidence"} from ${data.system}.` : "",
  );
  byId("trained").hidden = !data.trained_on;
  byId("trained").append(data.trained_on ? capital(data.trained_on.warning) : "");
  const ids = ["missing", "repeated", "unknown"].map((key) => `${count(data[key].length)} ${key}`);
  const draw = data.subtasks ? drawSubtasks : data.soft ? drawWordScores : drawScores;
  draw(`Ids: ${ids.join(", ")}`);
  if (data.against) drawComparison();
  if (!isScored) {
    byId("reference-key").hidden = true;
    byId("answer-key").textContent = "answer";
    byId("answer-key").parentElement.classList.add("unscored");
  }
  byId("evidence-key").hidden = !data.questions.some((item) => item.evidence?.length);
  byId("reading-key").hidden = !hasAttention;
  data.shades.forEach((share, index) => {
    byId("reading-key").append(element(`span.shade-${index + 1}`, `${100 * share}%`));
  });
}

// Questions

// Segmented Chinese reads best without its spaces. Latin words and numbers need theirs.
function shown(characters, index) {
  if (!/[^\S\n]/.test(characters[index])) return characters[index];
  const isLatin = (character = "") => /[!-~\u00c0-\u024f\u0370-\u052f]/.test(character);
  let next = index + 1;
  while (/[^\S\n]/.test(characters[next] ?? "")) next++;
  return isLatin(characters[index - 1]) && isLatin(characters[next]) ? " " : "";
}

// Nodes for a text under layers of marks, outermost first. A mark is [start, end, selector, title].
// Offsets count code points, as Python's do. Marks that cross an outer one are cut at its edge.
function marked({ source, isSegmented }, layers) {
  const characters = Array.from(source);
  const visible = isSegmented ? characters.map((_, i) => shown(characters, i)) : characters;
  const covers = layers.map((marks) => {
    const cover = new Array(characters.length);
    for (const mark of marks) cover.fill(mark, mark[0], mark[1]);
    return cover;
  });
  function build(start, end, depth) {
    if (depth === covers.length) return [visible.slice(start, end).join("")];
    const nodes = [];
    for (let from = start, to = start; from < end; from = to) {
      const mark = covers[depth][from];
      while (to < end && covers[depth][to] === mark) to++;
      const inner = build(from, to, depth + 1);
      nodes.push(mark ? element(mark[2], inner, { title: mark[3] }) : inner);
    }
    return nodes.flat();
  }
  return build(0, characters.length, 0);
}

// An empty answer is a refusal. In a file of CMRC 2017 it can only be a missing one.
const isRefusal = (text) => text === "" && !data.soft;

function said(text) {
  if (isRefusal(text)) return element("dd.refusal", "refused: the passage does not say");
  return text ? chinese("dd", text) : element("dd", "none");
}

function drawQuestion(item) {
  const outcome = !hasReference(item) ? "unscored" : item.error ? "wrong" : "right";
  const layer = (spans, selector, title) => spans.map((span) => [...span, selector, title]);
  const blanks = (text) => layer(text.blanks, "span.blank", "blank");
  const shading = (item.attention ?? []).map(([start, end, shade]) => {
    const title = `attention of ${100 * data.shades[shade - 1]}% or more`;
    return [start, end, `span.shade-${shade}`, title];
  });
  // A right answer is marked once, where the system found it.
  const isAtAnswer = outcome === "right" && item.answerPlaces.length;
  const passage = marked(item.passage, [
    layer(item.evidence ?? [], "span.evidence", "evidence"),
    layer(isAtAnswer ? item.answerPlaces : item.referencePlaces, "mark.reference", "reference"),
    layer(outcome === "right" ? [] : item.answerPlaces, "mark.answer", byId("answer-key").textContent),
    shading,
    blanks(item.passage),
  ]);
  const facts = [["Answer", said(item.answer)]];
  if (item.reference) facts.push(["Reference", said(item.reference)]);
  if (item.reference === "") facts.push(["Reference", element("dd", "the passage does not say")]);
  if (data.against) facts.push([data.against.name, said(item.other)]);
  if (item.error === "partial") facts.push(["F1", element("dd", percent(item.f1))]);
  if ("probability" in item) facts.push(["Probability", element("dd", percent(item.probability))]);
  for (const text of item.absentEvidence ?? []) {
    facts.push(["Evidence not in the passage", chinese("dd", text)]);
  }
  const question = chinese("span", marked(item.question, [blanks(item.question)]));
  const verdict = { right: "✓ Right", wrong: `✗ Error: ${data.titles[item.error]}`, unscored: "" };
  const options = (item.options ?? []).map((option) => element("li", option));
  return element(`article.card.${outcome}`, [
    element("div.heading", [
      element("h3", [element("span.qid", item.qid), question]),
      element("p.verdict", verdict[outcome]),
    ]),
    element("dl.answers", facts.map(([name, value]) => element("div", [element("dt", name), value]))),
    ...(options.length ? [chinese("ol.options", options)] : []),
    chinese("p.passage", passage),
    ...(item.isGuess ? [element("p.quiet.note", GUESSED)] : []),
  ]);
}

// Filters and pages

function among(qids) {
  const members = new Set(qids);
  return (item) => members.has(item.qid);
}

// A filter for each kind that has any questions.
const byKind = (kinds) =>
  Object.entries(kinds)
    .filter(([, qids]) => qids.length)
    .map(([kind, qids]) => [capital(data.titles[kind]), among(qids)]);

function comparisonFilters() {
  const { differences, outcomes } = data.against;
  const different = among(differences.map((one) => one.qid));
  return [["Answered differently", different], ...byKind(outcomes)];
}

const refuses = (item) => isRefusal(item.answer);
const FILTERS = [
  ["All", () => true],
  ...(isScored ? [["Right", (item) => hasReference(item) && !item.error]] : []),
  ...(isScored ? [["Wrong", (item) => item.error]] : []),
  ...byKind(data.errors),
  ...(data.questions.some(refuses) ? [["All refusals", refuses]] : []),
  ...(data.against ? comparisonFilters() : []),
];
const squeezed = (text) => (text ?? "").replace(/\s/g, "").toLowerCase();
let chosen = [];

function holds(item, wanted) {
  const texts = [item.qid, item.answer, item.reference, item.other, item.question.source];
  item.searchable ??= [...texts, item.passage.source, ...(item.options ?? [])].map(squeezed).join("\n");
  return item.searchable.includes(wanted);
}

function choose() {
  const [, passes] = FILTERS[byId("filters").querySelector(":checked").value];
  const wanted = squeezed(byId("search").value);
  chosen = data.questions.filter((item) => passes(item) && (!wanted || holds(item, wanted)));
  const length = Math.ceil(chosen.length / PAGE_SIZE);
  byId("page").replaceChildren(...Array.from({ length }, (_, page) => new Option(page + 1)));
  byId("pages").hidden = length < 2;
  drawPage(0);
}

function drawPage(page) {
  const first = page * PAGE_SIZE;
  const items = chosen.slice(first, first + PAGE_SIZE);
  byId("questions").replaceChildren(...items.map(data.subtasks ? drawText : drawQuestion));
  byId("status").textContent = items.length
    ? `Showing ${count(first + 1)} to ${count(first + items.length)} of ${count(chosen.length)}`
    : "No question matches.";
  byId("page").selectedIndex = page;
  byId("previous").disabled = page === 0;
  byId("next").disabled = first + PAGE_SIZE >= chosen.length;
}

function turn(by) {
  drawPage(byId("page").selectedIndex + by);
  byId("questions-title").focus();
  byId("questions-title").scrollIntoView();
}

FILTERS.forEach(([name, passes], value) => {
  const input = element("input", [], { type: "radio", name: "filter", value, checked: !value });
  const total = element("b", count(data.questions.filter(passes).length));
  byId("filters").append(element("label", [input, `${name} `, total]));
});
byId("filters").addEventListener("change", choose);
byId("search").addEventListener("input", choose);
byId("page").addEventListener("change", () => drawPage(byId("page").selectedIndex));
byId("previous").addEventListener("click", () => turn(-1));
byId("next").addEventListener("click", () => turn(1));
drawSummary();
choose();
