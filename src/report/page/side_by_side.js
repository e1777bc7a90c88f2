// The overview's table of all runs. It has only the figures that mean the same in each.
import { link } from "./address.js";
import { card, hint, table, text } from "./dom.js";
import { count, decimal, estimate } from "./format.js";
import { formulaOf } from "./runs.js";
import { finalVoteOf, otherDataNotice, selectionOf, wayOf } from "./selection.js";

function tokensForEachProblem({ summary }) {
  const { policy, guide } = summary.cost;
  const computed = policy.computed + (guide?.computed ?? 0);
  return computed > 0 && summary.problems > 0 ? computed / summary.problems : null;
}

/** `linkTo` gives the changes of the address that lead to a run. */
export function sideBySideCard(runs, linkTo) {
  const haveOneReward = runs.every((run) => run.reward_signature === runs[0].reward_signature);
  const nameCell = (run) => text([link(run.name, linkTo(run)), !run.finished && " (not finished)"]);
  const columns = [
    ["run", nameCell],
    ["strategy", wayOf],
    ["problems", ({ summary }) => count(summary.problems)],
    ["rollouts", ({ summary }) => count(summary.rollouts)],
    ["failed", ({ summary }) => count(summary.failed)],
    haveOneReward
      ? ["mean reward", ({ summary }) => decimal(summary.mean_reward)]
      : ["reward", formulaOf],
    ["pass@1", (run) => estimate(selectionOf(run)[0]?.[1].pass)],
    ["majority vote", (run) => estimate(finalVoteOf(run))],
    ["tokens computed for each problem", (run) => count(tokensForEachProblem(run))],
  ];
  const titles = columns.map(([title]) => title);
  const rows = runs.map((run) => columns.map(([, show]) => show(run)));
  return [
    otherDataNotice(runs),
    card(
      "Side by side",
      table(titles, rows),
      !haveOneReward &&
        hint(
          "The runs' rewards or their settings differ, so their means are not set side by side.",
        ),
    ),
  ];
}
