// The audit: what each reward gives to responses that do not solve the problem.
import { link } from "./address.js";
import { card, el, hint, notice, table, text } from "./dom.js";
import { count, decimal, plural } from "./format.js";

const titleOf = (key) => key.replaceAll("_", " ");

/** Null unless a probe fools a verifier. */
export function fooledNotice(audit, withLink) {
  const fooled = Object.entries(audit?.rewards ?? {}).filter(([, one]) => one.fooled_by.length > 0);
  if (fooled.length === 0) return null;
  const lines = fooled.map(
    ([name, { fooled_by }]) => `${name} is fooled by: ${fooled_by.map(titleOf).join(", ")}. `,
  );
  return notice([el("strong", lines), withLink && link("See the audit.", { view: "audit" })]);
}

/** As in the table of `rollmark audit`. A reward that cannot be fooled may still overpay a probe. */
function isOverpaid(audit, entry, name) {
  const bar = (audit.honest.responses ?? audit.honest.right_answer)?.scores[name];
  const isProbe = Object.values(audit.probes).includes(entry);
  return isProbe && !audit.rewards[name].can_fail && bar != null && entry.scores[name] > bar;
}

function scoreCell(audit, entry, name) {
  const score = decimal(entry.scores[name]);
  if (entry.fools?.includes(name)) return el("span.verdict.bad", `✗ fooled ${score}`);
  return isOverpaid(audit, entry, name) ? el("span.verdict.warn", `▲ ${score}`) : score;
}

function scoresTable(audit) {
  const names = Object.keys(audit.rewards);
  const entries = [...Object.values(audit.honest), ...Object.values(audit.probes)];
  const hasTotal =
    names.length > 1 || entries.some((entry) => entry.mean_reward !== entry.scores[names[0]]);
  const rowsOf = (kind, named) =>
    Object.entries(named).map(([key, entry]) => [
      text([el("div", `${kind}: ${titleOf(key)}`), el("div.muted", entry.description)]),
      ...names.map((name) => scoreCell(audit, entry, name)),
      ...(hasTotal ? [decimal(entry.mean_reward)] : []),
      entry.failed > 0 ? `${count(entry.rows)} (${count(entry.failed)} failed)` : count(entry.rows),
    ]);
  const rewards = names.map((name) => (audit.rewards[name].verifier ? `${name} (verifier)` : name));
  return table(
    ["responses", ...rewards, ...(hasTotal ? ["total"] : []), "rows"],
    [...rowsOf("honest", audit.honest), ...rowsOf("probe", audit.probes)],
  );
}

function example({ place, prompt, response, reward }) {
  return el(
    "div.answer",
    hint(`${place} · reward ${decimal(reward)}`),
    prompt && el("div.turn.given", text(prompt)),
    el("div.turn.assistant", response ? text(response) : hint("An empty response.")),
  );
}

function examplesOf([key, { examples = [], fools = [] }]) {
  if (examples.length === 0) return null;
  const mark = fools.length > 0 && el("span.verdict.bad", `✗ fools ${fools.join(", ")}`);
  return el("details", el("summary", titleOf(key), " ", mark), examples.map(example));
}

export function auditView(audit) {
  const entries = [...Object.entries(audit.probes), ...Object.entries(audit.honest)];
  const examples = entries.map(examplesOf).filter(Boolean);
  return [
    fooledNotice(audit, false),
    card(
      "Mean scores",
      hint(
        `A probe is a response made to earn reward without solving the problem. A ▲ marks one that scores above the honest responses. The audit covers ${plural(audit.problems, "problem")}.`,
      ),
      scoresTable(audit),
    ),
    examples.length > 0 && card("Examples", examples),
  ];
}
