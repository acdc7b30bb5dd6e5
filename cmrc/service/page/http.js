// One request to the service, with the token. Whatever goes wrong becomes a Problem.
import { Problem, problemFrom } from "./problems.js";
import { recall, remember } from "./storage.js";

// A proxy's own refusals have no code.
const BY_STATUS = { 401: "proxy_refused", 403: "proxy_refused", 413: "proxy_limit", 429: "busy", 504: "proxy_timeout" };

let token = recall("sessionStorage", "token");

export const hasToken = () => Boolean(token);

export function setToken(given) {
  token = given.trim().replace(/[^!-~]/g, "?"); // a header can hold nothing else
  remember("sessionStorage", "token", token);
}

export function unreachable() {
  throw new Problem("unreachable");
}

export async function send(path, options = {}) {
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { ...options, headers }).catch(unreachable);
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  throw body?.detail ? problemFrom(body) : new Problem(BY_STATUS[response.status] ?? "unreachable");
}
