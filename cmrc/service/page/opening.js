// A file as the passage. The service finds its text, and a file with none changes nothing.
import { textOf } from "./api.js";
import { health } from "./connection.js";
import { $, element, say } from "./dom.js";
import { lengthOf } from "./marks.js";
import { replacePassage } from "./passage.js";
import { Problem, problemFrom, showProblem } from "./problems.js";

// A text somewhat over the limit is worth opening, to be cut. A whole book would stall the page.
const MOST_SHOWN = 200_000;

let running = null;

export async function openPassage(files) {
  const { name } = files[0];
  running?.abort();
  const own = (running = new AbortController());
  $("#passage-error").replaceChildren();
  say($("#opening span"), "opening", { name });
  $("#opening").hidden = false;
  try {
    const { text, faults } = await textOf(files, own.signal);
    const most = health?.limits.passage_characters ?? MOST_SHOWN;
    if (!text.trim()) throw new Problem("empty_file");
    if (text.length <= MOST_SHOWN) replacePassage(text);
    if (lengthOf(text) > most) throw new Problem("long_passage", { most });
    if (faults.length) throw problemFrom(faults[0]);
  } catch (error) {
    if (!own.signal.aborted) {
      showProblem($("#passage-error"), error).prepend(element("b", {}, name), " ");
    }
  }
  if (own === running) $("#opening").hidden = true;
}

$("#opening button").addEventListener("click", () => running.abort());
