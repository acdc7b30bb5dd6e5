// The state of the service, which may restart at any time with another token or system.
import { $, say } from "./dom.js";
import { hasToken, send, setToken } from "./http.js";
import { REFUSALS } from "./refusals.js";

const [RETRY_MILLISECONDS, CHECK_MILLISECONDS] = [1000, 5000];
const listeners = [];
const waiting = [];

export let health = null; // the latest that the service reported
let timer = null;
let checks = 0;

export function onHealthChange(listener) {
  listeners.push(listener);
}

function showTrouble(code) {
  const needsToken = code === "wrong_token";
  const message = needsToken && !hasToken() ? "" : code;
  // A screen reader would repeat it at each try.
  if ($("#connection").dataset.text !== message) say($("#connection"), message);
  const isNew = needsToken && $("#token-form").hidden;
  $("#token-form").hidden = !needsToken;
  if (isNew) $("#token").focus();
}

function accept(reported) {
  showTrouble("");
  if (JSON.stringify(reported) !== JSON.stringify(health)) {
    health = reported;
    say($("#system"), "system", { system: health.system, version: health.version });
    for (const listener of listeners) listener();
  }
  for (const resume of waiting.splice(0)) resume();
}

export async function checkHealth() {
  clearTimeout(timer);
  const own = ++checks;
  const outcome = await send("health").then((response) => response.json()).catch((error) => error);
  if (own !== checks) return;
  const isReady = outcome.status === "ready";
  timer = setTimeout(checkHealth, isReady ? CHECK_MILLISECONDS : RETRY_MILLISECONDS);
  if (isReady) accept(outcome);
  else showTrouble(Object.hasOwn(REFUSALS, outcome.code) ? outcome.code : "unreachable");
}

/** Resolves once the service next says that it is ready, unless the signal comes first. */
export function whenReady(signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener("abort", () => reject(signal.reason));
    waiting.push(resolve);
    checkHealth();
  });
}

$("#token-form").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken($("#token").value);
  $("#token").value = "";
  checkHealth();
});
addEventListener("focus", checkHealth);
