// A question file, from its upload to the link to its answers.
import { answerFile } from "./api.js";
import { $, element, onSingleClick, say } from "./dom.js";
import { placeOf, showProblem, wordsFor } from "./problems.js";

const TABLE = /\.(csv|tsv|xlsx)$/i;
const [progress, status, download] = [$("#progress"), $("#file-status"), $("#download")];

let running = null;
let latest = [];

function begin(name) {
  $("#file-name").textContent = name;
  $("#file-error").replaceChildren();
  $("#job").hidden = $("#cancel").hidden = progress.hidden = false;
  $("#warnings").hidden = $("#retry").hidden = download.hidden = true;
  URL.revokeObjectURL(download.href);
  progress.removeAttribute("value");
  say(status, "waiting");
}

function advance(done, total) {
  Object.assign(progress, { max: total, value: done });
  say(status, "progress", { done, total });
}

/** Faults that would read the same share a line, which names all their places. */
function showFaults(faults, isTable) {
  const groups = new Map();
  for (const fault of faults) {
    const words = wordsFor(fault);
    const key = [fault.values.sheet, ...words.map((node) => node.textContent)].join();
    if (!groups.has(key)) groups.set(key, { words, places: [] });
    groups.get(key).places.push(fault.values);
  }
  $("#warnings").hidden = !faults.length;
  say($("#warnings summary"), "warnings", { count: faults.length });
  $("#warnings ul").replaceChildren();
  for (const { words, places } of groups.values()) {
    $("#warnings ul").append(element("li", {}, ...placeOf(places, isTable), ...words));
  }
}

function finish(name, { total, answered, content, base64, suffix, faults }) {
  advance(total, total);
  const counts = { total, answered, unanswered: total - answered };
  say(status, answered < total ? "partlyFinished" : "finished", counts);
  const bytes = base64 ? Uint8Array.from(atob(content), (byte) => byte.charCodeAt(0)) : content;
  download.href = URL.createObjectURL(new Blob([bytes]));
  download.download = `${name.replace(/\.[^.]*$/, "")}.answers${suffix}`;
  download.hidden = false;
  download.focus();
  showFaults(faults, TABLE.test(suffix));
}

/** A new file takes the place of one that is running. */
export async function answerQuestions(files) {
  running?.abort();
  const own = (running = new AbortController());
  const { name } = (latest = files)[0];
  begin(name);
  try {
    finish(name, await answerFile(files, own.signal, advance));
  } catch (error) {
    if (own !== running) return;
    progress.hidden = true;
    $("#retry").hidden = false;
    say(status, own.signal.aborted ? "cancelled" : "");
    if (own.signal.aborted) $("#retry").focus();
    else showProblem($("#file-error"), error, TABLE.test(name));
  }
  running = null;
  $("#cancel").hidden = true;
}

onSingleClick($("#cancel"), () => running.abort());
onSingleClick($("#retry"), () => answerQuestions(latest));
addEventListener("beforeunload", (event) => running && event.preventDefault());
