// The address holds all that the reader chose: #VIEW?run=1&problem=ID&sample=4&search=WORDS.
import { el } from "./dom.js";

/** Browsers refuse more than about 100 changes of the address in 10 seconds. */
const mostQuickWrites = 60;
const quickMilliseconds = 10_000;

const changesOfLinks = new WeakMap();
let state = parse(location.hash);
let redraw = () => {};
let openSeries = null;
let writeTimes = [];
let lateWrite = null;

function parse(hash) {
  const [, view, query] = hash.match(/^#?([^?]*)(.*)$/s);
  return { ...Object.fromEntries(new URLSearchParams(query)), view };
}

function format({ view, ...choices }) {
  const query = new URLSearchParams(Object.entries(choices).filter(([, value]) => value != null));
  return query.size > 0 ? `#${view}?${query}` : `#${view}`;
}

function replaceEntry() {
  const now = performance.now();
  writeTimes = writeTimes.filter((time) => now - time < quickMilliseconds);
  clearTimeout(lateWrite);
  lateWrite = null;
  if (writeTimes.length >= mostQuickWrites) {
    lateWrite = setTimeout(writeNow, 400);
  } else {
    writeTimes.push(now);
    writeNow();
  }
}

function writeNow() {
  clearTimeout(lateWrite);
  lateWrite = null;
  history.replaceState("visited", "", format(state));
}

function change(changes) {
  for (const [key, value] of Object.entries(changes)) state[key] = value?.toString();
  for (const anchor of document.querySelectorAll("a")) {
    if (changesOfLinks.has(anchor)) anchor.href = addressWith(changesOfLinks.get(anchor));
  }
}

function addressWith(changes) {
  return format({ ...state, ...changes });
}

/** A text, or undefined. */
export function chosen(key) {
  return state[key];
}

/** Adds to the current entry of the history. A null removes its key. */
export function amend(changes) {
  change(changes);
  replaceEntry();
}

/** Records what the page already shows. The changes of one `series` share an entry of the history. */
export function record(changes, series = null) {
  if (series !== null && series === openSeries) return amend(changes);
  if (lateWrite !== null) writeNow();
  openSeries = series;
  change(changes);
  if (format(state) !== location.hash) history.pushState("visited", "", format(state));
}

/** Records the changes, and draws the page for them. */
export function go(changes, isJump = false) {
  record(changes);
  redraw(isJump);
}

/** A link to the current address with these changes. It follows later changes of the address. */
export function link(words, changes) {
  const anchor = el("a", words);
  anchor.href = addressWith(changes);
  changesOfLinks.set(anchor, changes);
  anchor.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(changes, true);
  };
  return anchor;
}

/** Calls `draw` now and for each new address, with whether the reader has jumped to a new place. */
export function followAddress(draw) {
  const arrive = () => {
    const isNew = history.state === null;
    state = parse(location.hash);
    openSeries = null;
    clearTimeout(lateWrite);
    lateWrite = null;
    if (isNew) history.replaceState("visited", "");
    draw(isNew);
  };
  redraw = draw;
  addEventListener("popstate", arrive);
  arrive();
}
