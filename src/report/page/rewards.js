// What the rewards are, and what they say of a run.
import { disputesCard } from "./disputes.js";
import { histogramCard } from "./distributions.js";
import { card, el, hint, table } from "./dom.js";
import { nameOf, rolloutLink, weightOf } from "./runs.js";
import { verdictMark } from "./verdict.js";

export function weightsCard(rewards) {
  if (rewards.length === 0) return null;
  const rows = rewards.map(({ name, kind, model, weight, verifier }) => [
    name,
    el("div.name", model ? `${kind}: ${model}` : kind),
    weight,
    verifier ? "yes" : "no",
  ]);
  return card(
    "Rewards and their weights",
    table(["reward", "kind", "weight", "verifier"], rows),
    hint("The reward is the weighted sum of these. Only a verifier decides what is correct."),
  );
}

function disputeTitle(run, row) {
  const rollout = run.groups.get(row.id)?.find(({ sample }) => sample === row.sample);
  if (!rollout) return `${nameOf(row)} (too large for this page)`;
  return [rolloutLink(nameOf(row), run, row), " ", verdictMark(rollout)];
}

export function rewardsView(run) {
  const charts = run.statistics.scores.map(({ name, histogram }) => {
    const weight = weightOf(run, name);
    return histogramCard(weight == null ? name : `${name}, weight ${weight}`, "score", histogram);
  });
  return [el("div.grid", charts), disputesCard(run.disputes, (row) => disputeTitle(run, row))];
}
