// The passage: its text box, the marks behind it, and the texts that it has replaced.
import { $, say } from "./dom.js";
import { EXAMPLES, exampleOf, textOf } from "./examples.js";
import { lengthOf, marked } from "./marks.js";
import { keep, saveSoon } from "./storage.js";

const MOST_UNDONE = 20;
const box = $("#passage");
const listeners = [];

const saved = keep("passage", () => ({ text: box.value, past, future })) ?? {};
// Only the user's own texts, the nearest last: an example can always be chosen again.
let { past = [], future = [] } = saved;
let isFresh = true; // the browser's own Undo has nothing, as there was no typing since

const own = (texts) => texts.filter((text) => text.trim() && !exampleOf(text));

export const passageText = () => box.value;

export function onPassageChange(listener) {
  listeners.push(listener);
}

export function markPassage(spans = {}) {
  $("#marks").replaceChildren(...marked(box.value, spans));
  const [sheet, first] = [$("#sheet"), $("#marks .answer") ?? $("#marks mark")];
  if (first) sheet.scrollTop = first.offsetTop - sheet.clientHeight / 2;
}

function refresh() {
  markPassage();
  say($("#length"), "length", { count: lengthOf(box.value) });
  $("#passage-error").replaceChildren();
  $("#undo").hidden = !past.length;
  $("#redo").hidden = !future.length;
  for (const listener of listeners) listener();
}

function show(text) {
  box.value = text;
  isFresh = true;
  $("#sheet").scrollTop = 0;
  refresh();
}

/** What was undone is kept too, so that no order of clicks loses a story. */
function setAside() {
  const texts = own([...past, ...future, box.value]);
  past = texts.filter((text, index) => texts.lastIndexOf(text) === index).slice(-MOST_UNDONE);
  future = [];
}

export function replacePassage(text) {
  if (text !== box.value) setAside();
  show(text);
  saveSoon();
}

function step(from, to) {
  to.push(...own([box.value]));
  show(from.pop());
  saveSoon();
  box.focus({ preventScroll: true });
}

export function restorePassage() {
  show(saved.text ?? textOf(EXAMPLES[0]));
}

box.addEventListener("paste", ({ clipboardData }) => {
  if (exampleOf(box.value) && clipboardData.getData("text/plain")) box.select();
});
box.addEventListener("beforeinput", () => {
  if (box.value && box.selectionEnd - box.selectionStart === box.value.length) setAside();
});
box.addEventListener("input", () => {
  isFresh = false;
  if (past.at(-1) === box.value) past.pop(); // the browser's own Undo has brought it back
  refresh();
  saveSoon();
});
box.addEventListener("keydown", (event) => {
  const isUndo = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key === "z";
  if (!(isUndo && isFresh && past.length)) return;
  event.preventDefault();
  step(past, future);
});
$("#undo").addEventListener("click", () => step(past, future));
$("#redo").addEventListener("click", () => step(future, past));
$("#clear").addEventListener("click", () => {
  replacePassage("");
  box.focus();
});
