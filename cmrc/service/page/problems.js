// Something to tell the user, as a code with its values, and how it is shown.
import { element, phrase } from "./dom.js";
import { REFUSALS } from "./refusals.js";

export class Problem extends Error {
  /** `detail` is the service's own words, which are shown if the page has none for the code. */
  constructor(code, values = {}, detail = "") {
    super(code);
    Object.assign(this, { code, values, detail });
  }
}

export const problemFrom = ({ code, values, detail }) => new Problem(code, values, detail);

export function wordsFor({ code, values, detail }) {
  if (Object.hasOwn(REFUSALS, code)) return [phrase(code, values)];
  return [phrase("refused"), element("small", { lang: "en" }, detail)];
}

/** 3, 4, 5 and 9 as "3–5, 9". */
function ranges(numbers) {
  const runs = [];
  for (const number of [...new Set(numbers)].sort((a, b) => a - b)) {
    if (runs.at(-1)?.[1] === number - 1) runs.at(-1)[1] = number;
    else runs.push([number, number]);
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}–${last}`)).join(", ");
}

/** Where in a file some faults of one kind and one sheet are, from their values. */
export function placeOf(places, isTable) {
  const [{ sheet, path, line }] = places;
  const nodes = sheet ? [phrase("inSheet", { sheet })] : [];
  if (path) nodes.push(phrase("atPaths", { at: places.map((one) => one.path).join(", ") }));
  if (line) {
    const numbers = places.map((one) => one.line);
    const [one, several] = isTable ? ["atRow", "atRows"] : ["atLine", "atLines"];
    nodes.push(phrase(new Set(numbers).size > 1 ? several : one, { at: ranges(numbers) }));
  }
  return nodes;
}

export function showProblem(node, error, isTable = false) {
  const problem = error instanceof Problem ? error : new Problem(null, {}, String(error));
  // What is wrong with a whole file is said to be at its first line.
  const place = problem.values.line === 1 ? { sheet: problem.values.sheet } : problem.values;
  node.replaceChildren(...placeOf([place], isTable), ...wordsFor(problem));
  return node;
}
