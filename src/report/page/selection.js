// The ways of selecting an answer, as `selection` in summary.json has them.
import { link } from "./address.js";
import { notice } from "./dom.js";
import { haveSameProblems } from "./runs.js";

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
  if (run.command === "score") return "given responses";
  return run.command === "label" ? "label" : `${run.strategy}, n ${run.n}`;
}

export function otherDataNotice(runs) {
  if (haveSameProblems(runs)) return null;
  const shareAny = runs.some((run) => run.against_first?.shared > 0);
  return notice([
    "These runs differ in their problems, and each figure here covers all of a run's own. ",
    shareAny && link("Compare them on the problems that they share.", { view: "compare" }),
  ]);
}

/** The majority vote over all of each problem's rollouts. Undefined where it would be biased. */
export function finalVoteOf(run) {
  if (run.summary.majority_vote == null) return undefined;
  return run.summary.settled_vote ?? selectionOf(run).at(-1)?.[1].majority_vote;
}
