import { card, el, hint, table, text } from "./dom.js";
import { count, decimal } from "./format.js";

function show(value) {
  if (typeof value === "boolean") return value ? "right" : "wrong";
  return Number.isInteger(value) ? count(value) : decimal(value);
}

function dispute(rewards, title, { prompt, responses, steps = [] }) {
  const hasLabels = responses[0].label != null;
  const line = (content, { label, values }) => [
    content,
    ...(hasLabels ? [show(label)] : []),
    ...rewards.map((_, index) => show(values[index])),
  ];
  const rows = [
    ...responses.map((response) => line(text(response.text), response)),
    ...steps.map((step, index) => line(text(`Step ${index + 1}: ${step.text}`), step)),
  ];
  const titles = ["response", ...(hasLabels ? ["label"] : []), ...rewards];
  return el(
    "div.dispute",
    el("h3", title),
    prompt && el("div.turn", text(prompt)),
    table(titles, rows),
  );
}

/** `titleOf` gives a row's heading. */
export function disputesCard({ rewards, rows }, titleOf) {
  const method =
    "Rows on which they point opposite ways come first. Each reward is scaled to the same spread. With preferences, what counts is its margin between the best and the worst response.";
  return card(
    "Where the rewards disagree most",
    hint(rows.length > 0 ? method : "They disagree on no row."),
    rows.map((row) => dispute(rewards, titleOf(row), row)),
  );
}
