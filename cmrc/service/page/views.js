// Which of the page's views is shown: the passage, the served documents, or a question file.
import { health, onHealthChange } from "./connection.js";
import { $, say } from "./dom.js";
import { keep, saveSoon } from "./storage.js";

const listeners = [];
let chosen = keep("view", () => chosen); // none, until the user has chosen or worked

export function currentView() {
  const view = chosen ?? "documents";
  return view === "documents" && !health?.documents ? "passage" : view;
}

export function onViewChange(listener) {
  listeners.push(listener);
}

export function showView(view = chosen) {
  chosen = view;
  const current = (document.body.dataset.view = currentView());
  $(`#views [value=${current}]`).checked = true;
  $("#ask-view").hidden = current === "file";
  $("#file-view").hidden = current !== "file";
  for (const listener of listeners) listener();
}

export function chooseView(view) {
  showView(view);
  saveSoon();
}

$("#views").addEventListener("change", ({ target }) => chooseView(target.value));
// Someone who is already writing a passage is not taken away from it once the documents are ready.
$("#passage").addEventListener("input", () => (chosen ??= "passage"));
onHealthChange(() => {
  $("#documents-tab").hidden = !health.documents;
  say($("#documents-tab span"), "documentsView", { count: health.documents });
  showView();
});
