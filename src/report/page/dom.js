// Builds elements. Every string becomes a text node, so no data is ever read as markup.

/** `name` is a tag with any classes, as in "div.card". False and null children are left out. */
export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const child of children.flat(Infinity)) {
    if (child !== false && child != null) element.append(child);
  }
  return element;
}

export function card(title, ...children) {
  return el("section.card", el("h2", title), children);
}

export function hint(words) {
  return el("p.muted", words);
}

export function text(words) {
  return el("div.text", words);
}

export function table(titles, rows) {
  const line = (tag, cells) =>
    el(
      "tr",
      cells.map((cell) => el(tag, cell)),
    );
  const body = el(
    "tbody",
    rows.map((cells) => line("td", cells)),
  );
  return el("div.scroll", el("table", el("thead", line("th", titles)), body));
}

export function notice(words) {
  return el("p.card.notice", words);
}
