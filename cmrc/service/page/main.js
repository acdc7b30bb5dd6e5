// Start the page, and connect it to the service.
import { hasToken, health, setToken } from "./api.js";
import { enableAsking, setUpAsking } from "./ask.js";
import { $, say, switchLanguage, translate } from "./dom.js";
import { answerQuestions, enableFiles } from "./files.js";
import { openPassage } from "./passage.js";

const RETRY_MILLISECONDS = 1000;

async function connect() {
  try {
    const reported = await health();
    say($("#connection"));
    say($("#system"), "system", reported.system, reported.version);
    $("#token-form").hidden = true;
    enableAsking(reported);
    enableFiles(reported);
  } catch ({ key = "failed" }) {
    const needsToken = key === "wrongToken";
    const message = needsToken && !hasToken() ? "" : key;
    // A screen reader would repeat it at each try.
    if ($("#connection").dataset.text !== message) say($("#connection"), message);
    $("#token-form").hidden = !needsToken;
    if (needsToken) $("#token").select();
    else setTimeout(connect, RETRY_MILLISECONDS);
  }
}

function chooseFiles(button, input, take) {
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
  if (event.type !== "drop" || !files.length) return;
  if ($("#ask-view").hidden) answerQuestions(files);
  else openPassage(files);
}

$("#language").addEventListener("click", switchLanguage);
$("#views").addEventListener("change", ({ target }) => {
  $("#ask-view").hidden = target.value !== "ask";
  $("#file-view").hidden = target.value !== "file";
});
$("#token-form").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken($("#token").value);
  connect();
});
chooseFiles($("#open"), $("#passage-file"), openPassage);
chooseFiles($("#choose"), $("#question-file"), answerQuestions);
for (const type of ["dragover", "dragleave", "drop"]) window.addEventListener(type, onDrag);

setUpAsking();
translate();
connect();
