// The calls that do work. One that finds the service loading, or locked, waits and goes again.
import { checkHealth, health, whenReady } from "./connection.js";
import { send, unreachable } from "./http.js";
import { Problem, problemFrom } from "./problems.js";

const BYTES = { "Content-Type": "application/octet-stream" };

async function call(path, headers, body, signal) {
  for (;;) {
    try {
      return await send(path, { method: "POST", headers, body, signal });
    } catch (error) {
      if (!["loading", "wrong_token"].includes(error.code)) throw error;
      await whenReady(signal);
    } finally {
      checkHealth(); // it may be another service by now
    }
  }
}

export async function post(path, body, signal) {
  const headers = { "Content-Type": "application/json" };
  return (await call(path, headers, JSON.stringify(body), signal)).json().catch(unreachable);
}

/** The bytes of the one file that was chosen. A dropped folder looks like one until it is read. */
async function contentOf(files) {
  const [file] = files;
  const most = health?.limits.file_bytes ?? Infinity;
  if (files.length > 1) throw new Problem("several_files");
  if (file.size > most) throw new Problem("too_large", { megabytes: most / 1e6 });
  const content = await file.arrayBuffer().catch(() => {
    throw new Problem("unreadable_file");
  });
  if (!content.byteLength) throw new Problem("empty_file");
  return content;
}

/** Its `text`, and its `faults`. */
export async function textOf(files, signal) {
  // Only the suffix matters, and a proxy's log would keep the whole name.
  const path = `text?name=file${files[0].name.match(/\.\w+$/)?.[0] ?? ""}`;
  const response = await call(path, BYTES, await contentOf(files), signal);
  return response.json().catch(unreachable);
}

/** Report the progress, and resolve to the stream's last line. */
export async function answerFile(files, signal, onProgress) {
  const headers = { ...BYTES, Accept: "application/x-ndjson" };
  const response = await call("answer-file", headers, await contentOf(files), signal);
  const stream = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { value, done } = await stream.read().catch(unreachable);
    if (done) unreachable();
    const lines = value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const line of lines.map((text) => JSON.parse(text))) {
      if ("detail" in line) throw problemFrom(line);
      if ("content" in line) return line;
      onProgress(line.done, line.total);
    }
  }
}
