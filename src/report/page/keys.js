// Long lists are one stop for Tab, and the arrow keys move within them.

const moves = {
  ArrowDown: 1,
  ArrowRight: 1,
  ArrowUp: -1,
  ArrowLeft: -1,
  PageDown: 10,
  PageUp: -10,
  End: Infinity,
  Home: -Infinity,
};

/** The place that a key leads to in a list of `size` items. Null if it is no such key. */
export function placeAfter(event, place, size) {
  const hasModifier = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (hasModifier || !(event.key in moves) || size === 0) return null;
  event.preventDefault();
  return Math.max(0, Math.min(size - 1, place + moves[event.key]));
}

export function setTabStop(items, stop) {
  for (const item of items) item.tabIndex = item === stop ? 0 : -1;
}

/** For the links that `container` has now. Returns the container. */
export function withArrowKeys(container) {
  const links = [...container.querySelectorAll("a")];
  setTabStop(links, links[0]);
  container.onkeydown = (event) => {
    const place = links.indexOf(event.target);
    const next = place < 0 ? null : placeAfter(event, place, links.length);
    if (next === null) return;
    setTabStop(links, links[next]);
    links[next].focus();
  };
  return container;
}

/** Runs `draw`. If it replaces the focused control, the new one of that `data-focus` takes over. */
export function keepingFocus(draw) {
  const name = document.activeElement?.dataset.focus;
  draw();
  const controls = [...document.querySelectorAll("[data-focus]")];
  const heir = controls.find((control) => control.dataset.focus === name && control.tabIndex >= 0);
  heir?.focus({ preventScroll: true });
}
