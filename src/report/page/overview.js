import { histogramCard, rewardByLengthCard } from "./distributions.js";
import { card, el, hint, notice, table, text } from "./dom.js";
import { count, decimal, estimate, interval, percent, plural } from "./format.js";
import { weightsCard } from "./rewards.js";
import { formulaOf } from "./runs.js";
import { finalVoteOf, rulesOf, selectionOf } from "./selection.js";

function notices({ finished, summary, statistics }) {
  const lines = [];
  if (!finished) {
    lines.push(
      "This run is not finished. The figures cover its whole groups, and the same command resumes it.",
    );
  }
  if (summary.rollouts > 0 && summary.failed === summary.rollouts) {
    lines.push("Every rollout failed. The causes are below.");
  }
  if (statistics.damaged_lines > 0) {
    lines.push(`Left out: ${plural(statistics.damaged_lines, "damaged line")} of rollouts.jsonl.`);
  }
  if (statistics.rollouts !== summary.rollouts) {
    const counts = `${count(statistics.rollouts)} rollouts in whole groups, and the summary counts ${count(summary.rollouts)}`;
    lines.push(`rollouts.jsonl has ${counts}. The run's command mends that.`);
  }
  return lines.map(notice);
}

function tile(title, value, more) {
  return el(
    "div.card",
    el("span.muted", title),
    el("strong", value),
    more && el("span.muted", more),
  );
}

function tiles(run) {
  const { summary } = run;
  const selection = selectionOf(run);
  const share = (title, figure) => tile(title, percent(figure.value), interval(figure));
  const [n, atN] = selection.at(-1) ?? [];
  return el(
    "div.tiles",
    tile("rollouts", count(summary.rollouts), plural(summary.problems, "problem")),
    summary.drawn > summary.rollouts && tile("drawn", count(summary.drawn)),
    tile("failed", count(summary.failed)),
    tile("mean reward", decimal(summary.mean_reward), run.rewards.length > 1 && formulaOf(run)),
    n >= 1 && share("pass@1", selection[0][1].pass),
    n > 1 && share(`pass@${n}`, atN.pass),
    (n > 1 || summary.settled_vote) && share("majority vote", finalVoteOf(run)),
    summary.labels &&
      tile("steps", count(summary.labels.steps), `${count(summary.labels.right)} right`),
  );
}

function accuracyCard(run) {
  const rules = rulesOf(run);
  if (rules.length === 0) return null;
  const rows = selectionOf(run).map(([k, figures]) => [
    k,
    ...rules.map((rule) => estimate(figures[rule.key])),
  ]);
  return card(
    "Accuracy",
    hint(
      "The share of problems solved with k rollouts, and its 95% interval. Failed rollouts do not count. A vote takes the first k, and pass@k averages over all, so a vote may lie above it by chance.",
    ),
    table(["k", ...rules.map((rule) => rule.title)], rows),
  );
}

function sourcesCard(run) {
  const sources = Object.entries(run.summary.by_source ?? {});
  if (sources.length === 0) return null;
  const ks = selectionOf(run).map(([k]) => k);
  const n = ks.at(-1);
  const rows = sources.map(([name, own]) => [
    name,
    count(own.problems),
    count(own.failed),
    decimal(own.mean_reward),
    estimate(own.selection[1]?.pass),
    ...(n > 1 ? [estimate(own.selection[n]?.pass)] : []),
  ]);
  const titles = ["source", "problems", "failed", "mean reward", "pass@1"];
  return card("Accuracy by source", table(n > 1 ? [...titles, `pass@${n}`] : titles, rows));
}

/** `entries` are pairs of a name and a count. */
function shares(kind, unit, entries) {
  const total = entries.reduce((sum, [, number]) => sum + number, 0);
  if (total === 0) return hint("None.");
  const rows = entries.map(([name, number]) => [name, count(number), percent(number / total)]);
  return table([kind, unit, "share"], rows);
}

const verdictNames = {
  mixed: "some correct, some wrong",
  wrong: "all wrong",
  correct: "all correct",
  unjudged: "no verdict",
};

function signalCard({ varied, equal, too_few }) {
  const total = (counts) => Object.values(counts).reduce((sum, number) => sum + number, 0);
  if (total(varied) + total(equal) === 0) return null;
  const entriesOf = (counts, rewards) =>
    Object.entries(verdictNames).map(([key, name]) => [`${name}; ${rewards}`, counts[key]]);
  const entries = [
    ...entriesOf(varied, "rewards differ"),
    ...entriesOf(equal, "rewards equal"),
    ["fewer than two rewards", too_few],
  ];
  const blind = (varied.wrong ?? 0) + (varied.correct ?? 0);
  return card(
    "Learning signal",
    hint(
      `No signal in ${plural(total(equal) + too_few, "group")}: an advantage needs rewards that differ.`,
    ),
    blind > 0 &&
      hint(
        `In ${plural(blind, "other group")}, the rewards differ but the verdicts do not, so the signal is not about being correct.`,
      ),
    shares(
      "group",
      "groups",
      entries.filter(([, groups]) => groups > 0),
    ),
  );
}

/** A given response has the reason `stop` unless its row names another. */
function finishCard({ command, summary }) {
  const entries = Object.entries(summary.finish_reasons);
  if (command === "score" && entries.every(([reason]) => reason === "stop")) return null;
  return card("Finish reasons", shares("reason", "rollouts", entries));
}

function failuresCard(failures) {
  if (failures.length === 0) return null;
  const entries = failures.map((failure) => [text(failure.cause), failure.count]);
  return card("Failures by cause", shares("cause", "failures", entries));
}

function costCard({ policy, guide }) {
  if (Object.values(policy).every((figure) => !figure)) return null;
  const models = guide?.requested > 0 ? { policy, guide } : { policy };
  const row = (title, show) => [title, ...Object.values(models).map(show)];
  const rows = [
    row("tokens requested", (cost) => count(cost.requested)),
    row("tokens generated", (cost) => count(cost.generated)),
    row("tokens computed", (cost) => count(cost.computed || null)),
    row("seconds", (cost) => cost.seconds.toFixed(1)),
    row("computed each second", (cost) =>
      count(cost.seconds > 0 && cost.computed > 0 ? cost.computed / cost.seconds : null),
    ),
  ];
  return card(
    "Time and tokens",
    hint("Requested: prompts, as separate requests would send them. Computed: what the model ran."),
    table(["", ...Object.keys(models)], rows),
  );
}

export function overview(run) {
  const { summary, statistics } = run;
  return [
    notices(run),
    tiles(run),
    failuresCard(statistics.failures),
    el(
      "div.grid",
      histogramCard("Rewards", "reward", statistics.rewards),
      histogramCard("Lengths", "response tokens", statistics.lengths),
      rewardByLengthCard(statistics.lengths),
    ),
    accuracyCard(run),
    sourcesCard(run),
    el(
      "div.grid",
      signalCard(statistics.groups),
      weightsCard(run.rewards),
      finishCard(run),
      summary.tools &&
        card("Tool calls", shares("status", "calls", Object.entries(summary.tools.statuses))),
      costCard(summary.cost),
    ),
  ];
}
