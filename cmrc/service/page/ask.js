// The form for a question, and the examples that fill it.
import { showAnswer } from "./answers.js";
import { post } from "./api.js";
import { $, Problem, element, say, showProblem, translate } from "./dom.js";
import { EXAMPLES } from "./examples.js";
import { lengthOf } from "./marks.js";
import { onPassageChange, passageText, setPassage } from "./passage.js";

// The tasks of which each kind of question needs one.
const TASKS = {
  question: ["words", "spans"],
  blank: ["words", "spans"],
  choice: ["choices"],
  claim: ["claims"],
};
const BLANK = /XXXXX|[_□▢☐⬜◻○◯▁]|[([【〔]\s*\??\s*[)\]】〕]/i;
const [form, field] = [$("#ask-form"), $("#question")];
const kinds = form.elements.kind;

let health = null;

const has = (task) => Boolean(health?.tasks.includes(task));
const isOffered = (kind) => TASKS[kind].some(has);
const textOf = (example) => example.paragraphs.map((line) => `　　${line}`).join("\n");

function showKind() {
  const kind = kinds.value;
  const byWord = TASKS[kind].includes("words") && has("words") && !has("spans");
  field.dataset.label = field.dataset.placeholder = `${kind}Field`;
  say($("#hint"), byWord ? `${kind}WordsHint` : `${kind}Hint`);
  say($("#submit"), kind === "claim" ? "check" : "ask");
  $("#insert-blank").hidden = kind !== "blank";
  $("#options").hidden = kind !== "choice";
  $("#use-documents").hidden = kind !== "claim" || !health.documents;
  $("#ask-error").replaceChildren();
  translate(form);
}

function checkLength(text, most, emptyKey, longKey) {
  if (!text.trim()) throw new Problem(emptyKey);
  if (lengthOf(text) > most) throw new Problem(longKey, { values: [most] });
}

/** Refuse here, in the user's language, the commonest of what the service would refuse. */
function send(kind, question, passage) {
  const { limits } = health;
  if (passage !== null) checkLength(passage, limits.passage_characters, "noPassage", "longPassage");
  const most = kind === "claim" ? limits.claim_characters : limits.question_characters;
  checkLength(question, most, "noQuestion", "longQuestion");
  if (kind === "claim") {
    // A blank title, or the id would be searched as one.
    const documents = passage === null ? null : [{ id: "passage", title: " ", text: passage }];
    return post("verify", { claim: question, documents });
  }
  if (kind === "blank" && !BLANK.test(question.normalize("NFKC"))) throw new Problem("noBlank");
  if (kind !== "choice") return post("answer", { passage, question });
  const options = $("#options").value.split("\n").map((line) => line.trim()).filter(Boolean);
  if (options.length < 2 || options.length > 8) throw new Problem("optionCount");
  return post("answer", { passage, question, options });
}

function submit(event) {
  event.preventDefault();
  const usesDocuments = kinds.value === "claim" && $("#use-documents input").checked;
  const [question, passage] = [field.value.trim(), usesDocuments ? null : passageText()];
  $("#ask-error").replaceChildren();
  try {
    showAnswer(question, passage, send(kinds.value, question, passage));
    if (document.activeElement === field) field.select();
  } catch (error) {
    showProblem($("#ask-error"), error);
  }
}

function suggestion({ kind, text, options = [] }) {
  const button = element("button", { type: "button", lang: "zh" }, text);
  button.addEventListener("click", () => {
    kinds.value = kind;
    field.value = text;
    if (options.length) $("#options").value = options.join("\n");
    $("#use-documents input").checked = false;
    showKind();
    form.requestSubmit();
  });
  return button;
}

function showSuggestions() {
  const example = EXAMPLES.find((one) => textOf(one) === passageText());
  const questions = example?.questions.filter((q) => isOffered(q.kind) && (!q.needs || has(q.needs)));
  $("#suggestions").replaceChildren(...(questions ?? []).map(suggestion));
  $("#examples").selectedIndex = EXAMPLES.indexOf(example) + 1;
}

/** Offer what the system can do, once the service has said what that is. */
export function enableAsking(reported) {
  health = reported;
  for (const input of kinds) input.parentElement.hidden = !isOffered(input.value);
  if (!isOffered(kinds.value)) kinds.value = Object.keys(TASKS).find(isOffered);
  say($("#use-documents span"), "useDocuments", health.documents);
  $("#submit").disabled = false;
  showKind();
  showSuggestions();
}

export function setUpAsking() {
  form.addEventListener("submit", submit);
  $("#kinds").addEventListener("change", showKind);
  $("#insert-blank").addEventListener("click", () => {
    field.setRangeText("____", field.selectionEnd, field.selectionEnd, "end");
    field.focus();
  });
  $("#examples").append(
    say(element("option", { disabled: true }), "examples"),
    ...EXAMPLES.map((example) => element("option", { lang: "zh" }, example.title)),
  );
  $("#examples").addEventListener("change", ({ target }) => {
    setPassage(textOf(EXAMPLES[target.selectedIndex - 1]));
  });
  onPassageChange(showSuggestions);
  setPassage(textOf(EXAMPLES[0]));
  showKind();
}
