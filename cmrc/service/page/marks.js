// Text with stretches marked. The service counts code points, where a string counts UTF-16 units.
import { element } from "./dom.js";

export const lengthOf = (text) => Array.from(text).length;

/** Nodes for a text that starts at `offset` of the passage. An answer's mark wins an overlap. */
export function marked(text, { answer = [], evidence = [] }, offset = 0) {
  const characters = Array.from(text);
  const end = offset + characters.length;
  const edges = [...answer, ...evidence].flatMap((span) => [span.start, span.end]);
  const inside = edges.filter((edge) => offset < edge && edge < end);
  const cuts = [...new Set([offset, ...inside, end])].sort((a, b) => a - b);
  return cuts.slice(0, -1).map((start, index) => {
    const piece = characters.slice(start - offset, cuts[index + 1] - offset).join("");
    const covers = (span) => span.start <= start && start < span.end;
    if (answer.some(covers)) return element("mark", { className: "answer" }, piece);
    return evidence.some(covers) ? element("mark", { className: "evidence" }, piece) : piece;
  });
}
