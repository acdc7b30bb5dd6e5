// What the browser keeps. It may forbid storage, or have no room, and the page works without it.
const SAVE_MILLISECONDS = 300;

export function recall(storage, key) {
  try {
    return window[storage].getItem(key);
  } catch {
    return null;
  }
}

/** Tell whether it was kept. A null removes it. */
export function remember(storage, key, value) {
  try {
    if (value === null) window[storage].removeItem(key);
    else window[storage].setItem(key, value);
    return true;
  } catch {
    return false;
  }
}

// The user's work. Each tab has a copy of its own, so that two never overwrite each other's story,
// and a new tab starts from the latest. `era` changes when all of it is to be forgotten.
const currentEra = () => recall("localStorage", "era");
const era = currentEra();
const parts = new Map();
let timer = null;
let onSave = () => {};

function load(storage) {
  try {
    const work = JSON.parse(recall(storage, "work"));
    return work.era === era ? work : null;
  } catch {
    return null;
  }
}

const saved = load("sessionStorage") ?? load("localStorage") ?? {};

/** Keep what `snapshot` gives under this name, and return what was kept there before. */
export function keep(name, snapshot) {
  parts.set(name, snapshot);
  return saved[name];
}

export function onSaved(listener) {
  onSave = listener;
}

function write(work) {
  const text = JSON.stringify(work);
  const kept = ["sessionStorage", "localStorage"].map((storage) => remember(storage, "work", text));
  return kept[0];
}

function save() {
  if (timer === null || era !== currentEra()) return;
  clearTimeout(timer);
  timer = null;
  const work = { era, ...Object.fromEntries([...parts].map(([name, take]) => [name, take()])) };
  const isWhole = write(work);
  if (!isWhole) write({ era, passage: { text: work.passage.text } }); // the story matters most
  onSave(isWhole);
}

export function saveSoon() {
  timer ??= setTimeout(save, SAVE_MILLISECONDS);
}

function startAfresh() {
  clearTimeout(timer);
  timer = null;
  for (const key of ["work", "token"]) remember("sessionStorage", key, null);
  location.reload();
}

/** In every tab. */
export function forgetAll() {
  remember("localStorage", "work", null);
  remember("localStorage", "era", String(Date.now()));
  startAfresh();
}

// A page that Back brings out of the browser's memory has missed the event of the storage.
for (const type of ["storage", "pageshow"]) {
  addEventListener(type, () => era === currentEra() || startAfresh());
}
for (const type of ["pagehide", "visibilitychange"]) addEventListener(type, save);
