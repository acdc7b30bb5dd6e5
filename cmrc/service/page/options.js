// Options as they are pasted from a test paper: one or several to a line, with or without labels.
const SERIES = ["ABCDEFGH", "abcdefgh", "ＡＢＣＤＥＦＧＨ", "①②③④⑤⑥⑦⑧", "12345678"];
const GAP = /\t|　|[^\S\n]{2,}/;

/** A label of this series, as in A. B、 (C) or ④. Neither "vitamin B" nor 1.5 holds one. */
function labelPattern(series) {
  const [mark, stop] = [`[${series}]`, "(?:[、:：)）]|[.．](?!(?<=\\d.)\\d))"];
  const forms = [`[(（]\\s*${mark}\\s*[)）][.．、]?`, `(?<![A-Za-z])${mark} ?${stop}`];
  if (series[0] === "①") forms.push(mark);
  else if ("AＡ".includes(series[0])) forms.push(`(?<=^|\\s)${mark}(?=\\s|\\p{sc=Han})`);
  return new RegExp(forms.join("|"), "gu");
}

function labelsOf(line, series) {
  return [...line.matchAll(labelPattern(series))].map(({ 0: written, index: start }) => {
    const label = [...written].find((character) => series.includes(character));
    const isBare = written === label;
    return { label, rank: series.indexOf(label), isBare, start, end: start + written.length };
  });
}

/** Null unless every label of the series, from its first, has one text. */
function byLabels(lines, series) {
  const labelled = lines.map((line) => labelsOf(line, series));
  if (labelled[0][0]?.start !== 0) return null;
  const leading = labelled.filter(([first]) => first?.start === 0).map(([first]) => first.rank);
  const { isBare } = labelled[0][0];
  const options = [];
  lines.forEach((line, index) => {
    // A label within a line is one that is still to come, unlike those in "D. A、B都对".
    const own = [];
    for (const one of labelled[index].filter((other) => other.isBare === isBare || !other.start)) {
      const isNext = one.rank > own.at(-1)?.rank && !leading.includes(one.rank);
      if (one.start === 0 || isNext) own.push(one);
    }
    if (!own.length) options.at(-1).text += line; // a long option, wrapped
    own.forEach(({ label, rank, end }, at) => {
      options.push({ label, rank, text: line.slice(end, own[at + 1]?.start).trim() });
    });
  });
  options.sort((a, b) => a.rank - b.rank);
  const isWhole = options.length > 1 && options.every((one, at) => one.rank === at && one.text);
  return isWhole ? options.map(({ label, text }) => ({ label, text })) : null;
}

/** Each option's `label` and `text`. Those with no labels are parted by lines or wide gaps. */
export function parseOptions(written) {
  const lines = written.split("\n").map((line) => line.trim()).filter(Boolean);
  if (!lines.length) return [];
  const labelled = SERIES.map((series) => byLabels(lines, series)).find(Boolean);
  if (labelled) return labelled;
  const cells = lines.map((line) => line.split(GAP).map((cell) => cell.trim()).filter(Boolean));
  // Word pads a name of two characters to the width of three, as in 王　明.
  const isPadded = (row) => row.length === 2 && row.every((cell) => cell.length === 1);
  const isTable = cells.slice(0, -1).every((row) => row.length === cells[0].length);
  const areNames = cells.some(isPadded) && !written.includes("\t") && lines.length > 2;
  const texts = isTable && !areNames ? cells.flat() : lines;
  return texts.map((text, index) => ({ label: SERIES[0][index] ?? "", text }));
}
