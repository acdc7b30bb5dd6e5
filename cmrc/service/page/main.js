// Start the page, and connect it to the service.
import { setUpAsking } from "./ask.js";
import { checkHealth } from "./connection.js";
import { $, say, switchLanguage, translate } from "./dom.js";
import { answerQuestions } from "./files.js";
import { openPassage } from "./opening.js";
import { restorePassage } from "./passage.js";
import { forgetAll, onSaved } from "./storage.js";
import { chooseView, currentView, showView } from "./views.js";

const QUESTION_FILE = /\.(csv|tsv|xlsx|jsonl?|doc_query)$/i;

/** A question file goes to its own view, wherever it was given. */
function take(files) {
  const isQuestions = currentView() === "file" || QUESTION_FILE.test(files[0].name);
  chooseView(isQuestions ? "file" : "passage");
  (isQuestions ? answerQuestions : openPassage)(files);
}

function chooseFiles(button, input) {
  button.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    if (input.files.length) take([...input.files]);
    input.value = ""; // so that the same file can be chosen again
  });
}

/** A file may be dropped anywhere. Left to itself, the browser would leave the page for it. */
function onDrag(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dragging", event.type === "dragover");
  const files = [...event.dataTransfer.files];
  if (event.type === "drop" && files.length) take(files);
}

$("#language").addEventListener("click", switchLanguage);
$("#forget").addEventListener("click", () => $("#forgetting").showModal());
$("#forget-yes").addEventListener("click", forgetAll);
$("#forget-no").addEventListener("click", () => $("#forgetting").close());
onSaved((isWhole) => {
  if (isWhole === Boolean($("#unsaved").textContent)) say($("#unsaved"), isWhole ? "" : "unsaved");
});
chooseFiles($("#open"), $("#passage-file"));
chooseFiles($("#choose"), $("#question-file"));
for (const type of ["dragover", "dragleave", "drop"]) window.addEventListener(type, onDrag);

setUpAsking();
restorePassage();
showView();
translate();
checkHealth();
