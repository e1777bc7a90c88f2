// The ways of selecting an answer, as `selection` in summary.json has them.
import { el } from "./dom.js";

const rules = [
  { key: "pass", title: "pass@k", needsGuide: false },
  { key: "majority_vote", title: "majority vote", needsGuide: false },
  { key: "weighted_vote", title: "weighted vote", needsGuide: true },
  { key: "best_score", title: "best score", needsGuide: true },
].map((rule, index) => ({ ...rule, index }));

/** Pairs of k and its figures, by rising k. The rows and the cost of `label` serve another end. */
export function selectionOf(run) {
  if (run.command === "label") return [];
  return Object.entries(run.summary.selection ?? {}).map(([k, figures]) => [Number(k), figures]);
}

/** Those that any of the runs has figures for. */
export function rulesOf(...runs) {
  return rules.filter((rule) => runs.some((run) => selectionOf(run)[0]?.[1][rule.key]));
}

export function wayOf(run) {
  return run.command === "label" ? "label" : `${run.strategy}, n ${run.n}`;
}

export function otherDataNotice(runs) {
  if (runs.every((run) => run.data === runs[0].data)) return null;
  return el(
    "p.card.notice",
    "These runs have different problems, so their accuracies do not compare.",
  );
}
