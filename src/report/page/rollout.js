// One rollout in full.
import { el, hint, link, menu, table, text } from "./dom.js";
import { count, decimal, percent, plural } from "./format.js";

const shadings = [
  {
    title: "probability",
    legend: "The stronger the orange, the less likely the token was. Grey text was not sampled.",
    tint: "var(--warm)",
    shade: (isSampled, logprob) =>
      isSampled && logprob != null ? 70 * (1 - Math.exp(logprob)) : 0,
  },
  {
    title: "loss mask",
    legend: "Blue tokens were sampled, and are trained on. The others were given to the model.",
    tint: "var(--accent)",
    shade: (isSampled) => (isSampled ? 28 : 0),
  },
];
let shading = 0;

function turn({ role, text: words, reasoning, calls = [] }, isGiven) {
  const part = (kind, title, content) =>
    el(`div.turn.${isGiven ? "given" : kind}`, el("span.muted", title), text(content));
  const kind = role === "assistant" ? "assistant" : "tool";
  return [
    reasoning && part(kind, `${role}, reasoning`, reasoning),
    (words !== "" || calls.length === 0) && part(kind, role, words),
    calls.map((call) => part("call", "tool call", call)),
  ];
}

function conversation({ messages, prompt_size }) {
  const prompt = messages.slice(0, prompt_size).map((message) => turn(message, true));
  const turns = messages.slice(prompt_size).map((message) => turn(message, false));
  return [el("h3", "Prompt"), prompt, turns.length > 0 && el("h3", "Response"), turns];
}

function tokenSpans({ tokens, loss_mask, logprobs }) {
  return tokens.map((token, place) => {
    const isSampled = loss_mask[place] === 1;
    const logprob = logprobs[place];
    const words = typeof token === "string" ? token.replaceAll("\n", "↵\n") : `${token} `;
    const span = el(isSampled ? "span" : "span.masked", words);
    span.style.setProperty("--shade", `${shadings[shading].shade(isSampled, logprob)}%`);
    const chance =
      logprob == null ? "no probability" : `${percent(Math.exp(logprob))}, log ${logprob}`;
    span.title = isSampled ? chance : "not sampled";
    return span;
  });
}

function tokensPart(rollout) {
  if (!rollout.tokens?.length) return null;
  const shaded = el("div");
  const shadeBy = (index) => {
    shading = index;
    const tokens = el("div.text.tokens", tokenSpans(rollout));
    tokens.style.setProperty("--tint", shadings[index].tint);
    shaded.replaceChildren(tokens, hint(shadings[index].legend));
  };
  shadeBy(shading);
  const shown = rollout.tokens.length;
  return [
    el("h3", "Tokens"),
    el(
      "div.controls",
      menu(
        "Shade by",
        shadings.map(({ title }) => title),
        shadeBy,
        shading,
      ),
    ),
    shaded,
    shown < rollout.length && hint(`These are the first ${count(shown)}.`),
    typeof rollout.tokens[0] === "number" &&
      hint("These are ids: the run's tokenizer was not where the report was made."),
  ];
}

/** Pairs of a name and its score, with any guide's. */
function scoresOf({ scores, guide }) {
  return [...Object.entries(scores), ...(guide ? [["guide", guide]] : [])];
}

function scoresPart(rollout) {
  const rows = scoresOf(rollout).map(([name, score]) => {
    const words = [
      score.answer != null && `Answer: ${score.answer}`,
      score.reason,
      score.truncated && "It read a cut text.",
    ];
    return [name, decimal(score.value), score.status, text(words.filter(Boolean).join("\n"))];
  });
  return rows.length > 0 && [el("h3", "Scores"), table(["reward", "value", "status", ""], rows)];
}

function stepsPart(rollout) {
  const scored = scoresOf(rollout).filter(([, score]) => score.steps);
  const columns = scored.map(([name, score]) => [name, score.steps.map(decimal)]);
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
  return size > 0 && [el("h3", "Steps"), table(["step", ...columns.map(([name]) => name)], rows)];
}

function callsPart({ calls = [] }) {
  const rows = calls.map((call) => [call.name, call.turn, call.status, decimal(call.reward)]);
  return (
    rows.length > 0 && [el("h3", "Tool calls"), table(["tool", "turn", "status", "reward"], rows)]
  );
}

export function nameOf({ id, sample }) {
  return `Problem ${id}, sample ${sample}`;
}

export function rolloutCard(rollout, treeAddress) {
  const facts = [
    `reward ${decimal(rollout.reward)}`,
    `advantage ${decimal(rollout.advantage)}`,
    plural(rollout.length, "token"),
    `finish reason ${rollout.finish_reason}`,
  ];
  return el(
    "article.card",
    el("h2", nameOf(rollout)),
    el("p.muted", facts.join(" · "), treeAddress && [" · ", link("its search tree", treeAddress)]),
    rollout.error && el("p.bad", rollout.error),
    conversation(rollout),
    rollout.reference != null && el("p", el("span.muted", "Reference: "), rollout.reference),
    scoresPart(rollout),
    callsPart(rollout),
    stepsPart(rollout),
    tokensPart(rollout),
  );
}
