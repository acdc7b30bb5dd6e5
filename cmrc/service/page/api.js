// Calls to the service. Whatever goes wrong becomes a Problem.
import { Problem, recall, remember } from "./dom.js";

const PROBLEMS = { 401: "wrongToken", 413: "tooLarge", 429: "busy", 500: "failed", 503: "loading" };

let token = recall("sessionStorage", "token");

export const hasToken = () => Boolean(token);

export function setToken(given) {
  token = given.trim().replace(/[^!-~]/g, "?"); // a header can hold nothing else
  remember("sessionStorage", "token", token);
}

function unreachable() {
  throw new Problem("unreachable");
}

async function call(path, options = {}) {
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { ...options, headers }).catch(unreachable);
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Problem(PROBLEMS[response.status] ?? "refused", { detail });
}

export async function health() {
  return (await call("health")).json();
}

export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return (await call(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** Report the progress, and resolve to the stream's last line. */
export async function answerFile(body, signal, onProgress) {
  const headers = { Accept: "application/x-ndjson", "Content-Type": "application/octet-stream" };
  const response = await call("answer-file", { method: "POST", headers, body, signal });
  const stream = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { value, done } = await stream.read().catch(unreachable);
    if (done) unreachable();
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    for (const line of lines.map((text) => JSON.parse(text))) {
      if ("detail" in line) throw new Problem("failed", { detail: line.detail });
      if ("content" in line) return line;
      onProgress(line.done, line.total);
    }
  }
}
