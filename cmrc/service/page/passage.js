// The passage: its text box, the marks behind it, and opening a file.
import { $, Problem, say, showProblem } from "./dom.js";
import { lengthOf, marked } from "./marks.js";

const MOST_BYTES = 1_000_000;
const COMMON = /[的一是了不在有人我他，。]/g;
const box = $("#passage");

export const passageText = () => box.value;

export function onPassageChange(listener) {
  box.addEventListener("input", listener);
}

export function setPassage(text) {
  box.value = text;
  box.dispatchEvent(new Event("input"));
  $("#sheet").scrollTop = 0;
}

export function markPassage(spans = {}) {
  $("#marks").replaceChildren(...marked(box.value, spans));
  const [sheet, first] = [$("#sheet"), $("#marks .answer") ?? $("#marks .evidence")];
  if (first) sheet.scrollTop = first.offsetTop - sheet.clientHeight / 2;
}

/** GB18030 decodes most Big5 too, into nonsense, so take the one with more common characters. */
function decode(bytes) {
  const hasMark = { 0xfffe: "utf-16le", 0xfeff: "utf-16be" }[(bytes[0] << 8) | bytes[1]];
  const texts = [];
  for (const encoding of hasMark ? [hasMark] : ["utf-8", "gb18030", "big5"]) {
    try {
      texts.push(new TextDecoder(encoding, { fatal: true }).decode(bytes));
      if (encoding === "utf-8") break;
    } catch {}
  }
  const score = (text) => text.match(COMMON)?.length ?? 0;
  return texts.sort((a, b) => score(b) - score(a))[0];
}

export async function openPassage(files) {
  const [file] = files;
  try {
    if (files.length > 1) throw new Problem("oneFile");
    if (file.size > MOST_BYTES) throw new Problem("largeFile", { values: [MOST_BYTES / 1e6] });
    const text = decode(new Uint8Array(await contentOf(file)));
    if (text === undefined || /\0|^%PDF|^\{\\rtf/.test(text)) {
      throw new Problem("notText", { values: [file.name] });
    }
    setPassage(text);
  } catch (error) {
    showProblem($("#passage-error"), error);
  }
}

/** A dropped folder looks like a file until it is read. */
export function contentOf(file) {
  return file.arrayBuffer().catch(() => {
    throw new Problem("unreadable", { values: [file.name] });
  });
}

onPassageChange(() => {
  markPassage();
  say($("#length"), "length", lengthOf(box.value));
  $("#passage-error").replaceChildren();
});

$("#clear").addEventListener("click", () => {
  setPassage("");
  box.focus();
});
