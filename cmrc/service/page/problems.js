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

/** Where in a file some faults of one kind are, from their values. */
export function placeOf(faults) {
  const [first] = faults;
  if (first.path) return [phrase("atPaths", { at: faults.map((one) => one.path).join(", ") })];
  const unit = ["row", "line"].find((name) => name in first);
  if (!unit) return [];
  const numbers = faults.map((one) => one[unit]);
  const [one, several] = unit === "row" ? ["atRow", "atRows"] : ["atLine", "atLines"];
  return [phrase(new Set(numbers).size > 1 ? several : one, { at: ranges(numbers) })];
}

export function showProblem(node, error) {
  const problem = error instanceof Problem ? error : new Problem(null, {}, String(error));
  node.replaceChildren(...placeOf([problem.values]), ...wordsFor(problem));
  return node;
}
