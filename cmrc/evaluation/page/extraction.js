
// Extraction. This follows report.js in one script, and so holds only functions, which are hoisted.

function drawSubtasks(ids) {
  for (const [name, { hard, soft, errors, swapped, ...groups }] of Object.entries(data.subtasks)) {
    const title = data.titles[name];
    const card = figure(`F1 of ${title}`, percent(hard.f1, 2), interval(hard.intervals.f1));
    const lines = [
      `Precision ${percent(hard.precision)}, recall ${percent(hard.recall)}, soft F1 ${percent(soft.f1)}`,
      ...["frequent", "rare"]
        .filter((group) => groups[group])
        .map((group) => `${capital(group)} types: ${percent(groups[group].f1)}`),
    ];
    if (swapped !== undefined) lines.push(`With the two ends swapped: ${count(swapped)}`);
    if (data.against) {
      const theirs = percent(data.against.subtasks[name].hard.f1, 2);
      lines.push(`${data.against.name}: ${theirs}; ${data.standings[name]}`);
    }
    card.append(...lines.map((line) => element("dd.quiet", line)));
    byId("figures").append(card);
    const wrong = Object.values(errors ?? {}).reduce((sum, size) => sum + size, 0);
    if (wrong) {
      const rows = Object.entries(errors).map(([kind, size]) => chartRow(data.titles[kind], size, wrong));
      byId("charts").append(chart("div.card.errors", `Errors in ${title}`, rows));
    }
  }
  const detail = `${ids}. Invalid lines: ${count(data.invalid.length)}. Matched by ${data.match}`;
  byId("figures").append(figure("Texts", count(data.total), detail));
  byId("questions-title").textContent = "Texts";
}

// A row for the right items, and one for each kind of error.
function findingRows(findings, prefix = "") {
  const rows = new Map();
  for (const [error, text] of findings) {
    const name = prefix + (error ? data.titles[error] : "right");
    rows.set(name, [...(rows.get(name) ?? []), text || "?"]);
  }
  return [...rows].map(([name, texts]) => [prefix ? name : capital(name), texts.join("；")]);
}

function drawText(item) {
  const passage = marked(item.passage, [
    item.referencePlaces.map((span) => [...span, "mark.reference", "reference"]),
    item.answerPlaces.map((span) => [...span, "mark.answer", "wrong answer"]),
  ]);
  const rows = [
    ["Reference", item.reference || "nothing"],
    ...findingRows(item.findings),
    ...findingRows(item.otherFindings ?? [], `${data.against?.name}: `),
  ];
  const facts = rows.map(([name, text]) => element("div", [element("dt", name), chinese("dd", text)]));
  return element(`article.card.${item.error ? "wrong" : "right"}`, [
    element("div.heading", [
      element("h3", element("span.qid", item.qid)),
      element("p.verdict", item.error ? "✗ Errors" : "✓ Right"),
    ]),
    element("dl.answers", facts),
    chinese("p.passage", passage),
  ]);
}
