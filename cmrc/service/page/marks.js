// Text with stretches marked. The service counts code points, where a string counts UTF-16 units.
import { element } from "./dom.js";

export const lengthOf = (text) => Array.from(text).length;

/** Nodes for a text that starts at `offset` of the passage. An answer's mark wins an overlap,
 * and of the `typed` spans of an extraction, the innermost does. */
export function marked(text, { answer = [], evidence = [], typed = [] }, offset = 0) {
  const characters = Array.from(text);
  const end = offset + characters.length;
  const edges = [...answer, ...evidence, ...typed].flatMap((span) => [span.start, span.end]);
  const inside = edges.filter((edge) => offset < edge && edge < end);
  const cuts = [...new Set([offset, ...inside, end])].sort((a, b) => a - b);
  return cuts.slice(0, -1).map((start, index) => {
    const piece = characters.slice(start - offset, cuts[index + 1] - offset).join("");
    const covers = (span) => span.start <= start && start < span.end;
    const [inner] = typed.filter(covers).sort((a, b) => a.end - a.start - (b.end - b.start));
    if (inner) return element("mark", { className: inner.className }, piece);
    if (answer.some(covers)) return element("mark", { className: "answer" }, piece);
    return evidence.some(covers) ? element("mark", { className: "evidence" }, piece) : piece;
  });
}
