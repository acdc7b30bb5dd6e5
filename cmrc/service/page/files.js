// A question file, from its upload to the link to its answers.
import { answerFile } from "./api.js";
import { $, Problem, element, say, showProblem } from "./dom.js";
import { contentOf } from "./passage.js";

const [progress, status, download] = [$("#progress"), $("#file-status"), $("#download")];

let mostBytes = null;
let running = null;

export function enableFiles(health) {
  mostBytes = health.limits.file_bytes;
  $("#choose").disabled = false;
}

function begin(name) {
  $("#file-name").textContent = name;
  $("#file-error").replaceChildren();
  $("#job").hidden = $("#cancel").hidden = progress.hidden = false;
  $("#warnings").hidden = download.hidden = true;
  URL.revokeObjectURL(download.href);
  progress.removeAttribute("value");
  say(status, "waiting");
}

function advance(done, total) {
  Object.assign(progress, { max: total, value: done });
  say(status, "progress", done, total);
}

function finish(name, { total, content, suffix, warnings }) {
  advance(total, total);
  say(status, "finished", total);
  download.href = URL.createObjectURL(new Blob([content]));
  download.download = `${name.replace(/\.[^.]*$/, "")}.answers${suffix}`;
  download.hidden = false;
  download.focus();
  $("#warnings").hidden = !warnings.length;
  say($("#warnings summary"), "warnings", warnings.length);
  $("#warnings ul").replaceChildren(...warnings.map((text) => element("li", {}, text)));
}

/** A new file takes the place of one that is running. */
export async function answerQuestions(files) {
  const [file] = files;
  running?.abort();
  const own = (running = new AbortController());
  begin(file.name);
  try {
    if (mostBytes === null) throw new Problem("loading");
    if (files.length > 1) throw new Problem("oneFile");
    if (file.size > mostBytes) throw new Problem("largeFile", { values: [mostBytes / 1e6] });
    finish(file.name, await answerFile(await contentOf(file), own.signal, advance));
  } catch (error) {
    if (own !== running) return;
    progress.hidden = true;
    say(status, own.signal.aborted ? "cancelled" : "");
    if (!own.signal.aborted) showProblem($("#file-error"), error);
  }
  $("#cancel").hidden = true;
}

$("#cancel").addEventListener("click", () => {
  running.abort();
  $("#choose").focus();
});
