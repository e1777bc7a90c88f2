// One rollout in full.
import { link } from "./address.js";
import { el, hint, table, text } from "./dom.js";
import { decimal, percent, plural } from "./format.js";
import { nameOf, promptOf, rewardText, weightOf } from "./runs.js";
import { tokensPart } from "./tokens.js";
import { verdictMark } from "./verdict.js";

function turn({ role, text: words, reasoning, calls = [], spells_calls }, isGiven) {
  const part = (kind, title, content) =>
    el(`div.turn.${isGiven ? "given" : kind}`, el("span.muted", title), text(content));
  const kind = role === "assistant" ? "assistant" : "tool";
  const body = spells_calls ? part("call", `${role}, tool call`, words) : part(kind, role, words);
  return [
    reasoning && part(kind, `${role}, reasoning`, reasoning),
    (words !== "" || calls.length === 0) && body,
    calls.map((call) => part("call", "tool call", call)),
  ];
}

/** Empty for responses that came without a prompt. */
export function promptTurns(rollout) {
  const messages = promptOf(rollout).filter(({ text: words, calls }) => words !== "" || calls);
  return messages.map((message) => turn(message, true));
}

export function responseTurns({ messages, prompt_size }) {
  return messages.slice(prompt_size).map((message) => turn(message, false));
}

export function referenceLine({ reference }) {
  return reference != null && el("p", el("span.muted", "Reference: "), reference);
}

function titled(title, content) {
  return content.length > 0 && [el("h3", title), content];
}

function titledTable(title, columns, rows) {
  return rows.length > 0 && [el("h3", title), table(columns, rows)];
}

/** Pairs of a name and its score, with any guide's. */
function scoresOf({ scores, guide }) {
  return [...Object.entries(scores), ...(guide ? [["guide", guide]] : [])];
}

function scoresPart(run, rollout) {
  const rows = scoresOf(rollout).map(([name, score]) => {
    const words = [
      score.status !== "ok" && `Status: ${score.status}`,
      score.answer != null && `Answer: ${score.answer}`,
      score.reason,
      score.truncated && "It read a cut text.",
    ];
    const weight = score === rollout.guide ? "" : weightOf(run, name);
    const details = text(words.filter(Boolean).join("\n"));
    return [name, decimal(score.value), weight, details];
  });
  return titledTable("Scores", ["reward", "value", "weight", ""], rows);
}

/** A guide that scores no single steps has its scores only in the tree. */
function columnsOfPath({ path, guide }) {
  if (!path) return [];
  const scores = path.map(({ score }) => score);
  const values = path.map(({ value }) => value);
  const columns = [];
  if (!guide?.steps && scores.some((score) => score != null))
    columns.push(["guide, up to here", scores.map(decimal)]);
  if (values.some((value, step) => value != null && value !== scores[step]))
    columns.push(["ranked by", values.map(decimal)]);
  return columns;
}

function stepsPart(rollout) {
  const scored = scoresOf(rollout).filter(([, score]) => score.steps);
  const columns = scored.map(([name, score]) => [name, score.steps.map(decimal)]);
  columns.push(...columnsOfPath(rollout));
  if (rollout.labels) {
    columns.push(["label", rollout.labels.map((isRight) => (isRight ? "right" : "wrong"))]);
    columns.push(["right completions", rollout.soft_labels.map(percent)]);
  }
  // A reward that split the response itself has steps whose texts are not stored.
  const texts = rollout.steps ?? [];
  const size = Math.max(texts.length, ...columns.map(([, values]) => values.length));
  const rows = Array.from({ length: size }, (_, step) => [
    text(texts[step] ?? `step ${step + 1}`),
    ...columns.map(([, values]) => values[step]),
  ]);
  return titledTable("Steps", ["step", ...columns.map(([name]) => name)], rows);
}

function callsPart({ calls = [] }) {
  const rows = calls.map((call) => [call.name, call.turn, call.status, decimal(call.reward)]);
  return titledTable("How the calls ended", ["tool", "turn", "status", "reward"], rows);
}

function repliesPart({ replies = [] }) {
  const rewarded = replies.filter(({ reward }) => reward != null);
  const rows = rewarded.map((reply) => [reply.turn, decimal(reply.reward)]);
  return titledTable("The environment's rewards", ["turn", "reward"], rows);
}

/** Only what was measured. A given response has the finish reason `stop` by default. */
export function factsOf(run, rollout) {
  const { advantage, length, finish_reason } = rollout;
  const facts = [
    rewardText(rollout),
    advantage != null && `advantage ${decimal(advantage)}`,
    length != null && plural(length, "token"),
    (run.command !== "score" || finish_reason !== "stop") && `finish reason ${finish_reason}`,
  ];
  return el("p", verdictMark(rollout), " ", el("span.muted", facts.filter(Boolean).join(" · ")));
}

function relatedLinks(run, { id, sample }) {
  const place = { problem: id, sample };
  const hasTree = run.sample.trees.some((tree) => tree.id === id);
  const links = [
    hasTree && link("its search tree", { view: "tree", ...place }),
    run.sharedIds.has(id) && link("this problem in the other runs", { view: "problem", ...place }),
  ].filter(Boolean);
  return links.length > 0 && hint(links.map((one, index) => [index > 0 && " · ", one]));
}

export function rolloutCard(run, rollout) {
  const card = el(
    "article.card",
    el("h2", nameOf(rollout)),
    factsOf(run, rollout),
    relatedLinks(run, rollout),
    rollout.error && el("p.bad", rollout.error),
    titled("Prompt", promptTurns(rollout)),
    titled("Response", responseTurns(rollout)),
    referenceLine(rollout),
    scoresPart(run, rollout),
    callsPart(rollout),
    repliesPart(rollout),
    stepsPart(rollout),
    tokensPart(rollout),
  );
  Object.assign(card, { tabIndex: 0, ariaLabel: nameOf(rollout) });
  card.dataset.focus = "rollout";
  return card;
}
