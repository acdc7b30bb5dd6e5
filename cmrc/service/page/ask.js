// The form for a question, and the examples that fill it.
import { ask } from "./answers.js";
import { health, onHealthChange } from "./connection.js";
import { $, element, linkButton, onSingleClick, say, translate } from "./dom.js";
import { EXAMPLES, exampleOf, textOf } from "./examples.js";
import { parseOptions } from "./options.js";
import { onPassageChange, passageText, replacePassage } from "./passage.js";
import { showProblem } from "./problems.js";
import { check } from "./requests.js";
import { keep, saveSoon } from "./storage.js";
import { currentView, onViewChange } from "./views.js";

// The tasks of which each kind of question needs one.
const TASKS = {
  question: ["words", "spans"],
  blank: ["words", "spans"],
  choice: ["choices"],
  claim: ["claims"],
  extraction: ["extraction"],
};
const [form, field, optionsBox] = [$("#ask-form"), $("#question"), $("#options")];
const kinds = form.elements.kind;

const has = (task) => Boolean(health?.tasks.includes(task));
const lacksPassage = (kind) => kind === "extraction" && currentView() === "documents";
const isOffered = (kind) => TASKS[kind].some(has) && !lacksPassage(kind);

/** As they will be sent, so that a wrong split shows before it costs an answer. */
function showOptions() {
  const options = kinds.value === "choice" ? parseOptions(optionsBox.value) : [];
  const items = options.map(({ label, text }) => element("li", {}, element("b", {}, label), " ", text));
  $("#parsed-options").replaceChildren(...items);
}

function showKind() {
  const kind = kinds.value;
  const byWord = TASKS[kind].includes("words") && has("words") && !has("spans");
  field.dataset.label = field.dataset.placeholder = `${kind}Field`;
  say($("#hint"), byWord ? `${kind}WordsHint` : `${kind}Hint`);
  say($("#submit"), { claim: "check", extraction: "extraction" }[kind] ?? "ask");
  $("#insert-blank").hidden = kind !== "blank";
  optionsBox.hidden = kind !== "choice";
  $("#ask-error").replaceChildren();
  showOptions();
  translate(form);
}

function submitAs(kind) {
  kinds.value = kind;
  showKind();
  form.requestSubmit();
}

function submit(event) {
  event.preventDefault();
  const asked = {
    kind: kinds.value,
    question: field.value.trim(),
    options: kinds.value === "choice" ? parseOptions(optionsBox.value) : [],
    passage: currentView() === "documents" ? null : passageText(),
  };
  $("#ask-error").replaceChildren();
  try {
    check(asked);
  } catch (error) {
    showProblem($("#ask-error"), error);
    if (error.code === "question_as_claim" && isOffered("question")) {
      $("#ask-error").append(" ", linkButton("askInstead", () => submitAs("question")));
    }
    return;
  }
  ask(asked);
  if (document.activeElement === field) field.select();
}

function suggestion({ kind, text, options = [] }) {
  return onSingleClick(element("button", { type: "button", lang: "zh" }, text), () => {
    field.value = text;
    if (options.length) optionsBox.value = options.join("\n");
    submitAs(kind);
  });
}

function showSuggestions() {
  const example = exampleOf(passageText());
  const questions = example?.questions.filter((q) => isOffered(q.kind) && (!q.needs || has(q.needs)));
  $("#suggestions").replaceChildren(...(questions ?? []).map(suggestion));
  $("#examples").selectedIndex = EXAMPLES.indexOf(example) + 1;
}

/** Offer what the system can do, whenever the service says what that is. */
function offerKinds() {
  for (const input of kinds) input.parentElement.hidden = !isOffered(input.value);
  if (!isOffered(kinds.value)) kinds.value = Object.keys(TASKS).find(isOffered) ?? "question";
  $("#submit").disabled = false;
  showKind();
  showSuggestions();
}

export function setUpAsking() {
  const draft = keep("draft", () => [kinds.value, field.value, optionsBox.value]);
  if (draft) [kinds.value, field.value, optionsBox.value] = draft;
  form.addEventListener("submit", submit);
  form.addEventListener("input", saveSoon);
  onSingleClick($("#submit"));
  optionsBox.addEventListener("input", showOptions);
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
    replacePassage(textOf(EXAMPLES[target.selectedIndex - 1]));
  });
  onPassageChange(showSuggestions);
  onHealthChange(offerKinds);
  onViewChange(() => (health ? offerKinds() : showKind()));
}
