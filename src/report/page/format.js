import { el } from "./dom.js";

const absent = "–";

export function count(value) {
  return value == null ? absent : Math.round(value).toLocaleString("en");
}

export function decimal(value) {
  if (value == null) return absent;
  const size = Math.abs(value);
  return size >= 1e9 || (size > 0 && size < 5e-4) ? value.toExponential(2) : value.toFixed(3);
}

export function percent(share) {
  return share == null ? absent : `${(100 * share).toFixed(1)}%`;
}

export function plural(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function interval({ low, high }, format = percent) {
  return `${format(low)} to ${format(high)}`;
}

/** A `value` with any `low` and `high`. */
export function estimate(figure, format = percent) {
  if (figure?.low == null) return format(figure?.value);
  return [format(figure.value), " ", el("span.muted", `(${interval(figure, format)})`)];
}
