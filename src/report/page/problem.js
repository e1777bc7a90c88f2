// The rollouts of all runs on one problem.
import { chosen, go } from "./address.js";
import { el, hint, notice } from "./dom.js";
import { count, plural } from "./format.js";
import { withArrowKeys } from "./keys.js";
import { menu } from "./menus.js";
import { factsOf, promptTurns, referenceLine, responseTurns } from "./rollout.js";
import { counterpart, formulaOf, haveOnePrompt, rolloutLink } from "./runs.js";

function rolloutBlock(run, rollout) {
  return el(
    "div.answer",
    el("h3", rolloutLink(`Sample ${rollout.sample}`, run, rollout)),
    factsOf(run, rollout),
    rollout.error && el("p.bad", rollout.error),
    responseTurns(rollout),
  );
}

function tally(group) {
  const size = group[0].group_size;
  if (group.length < size) return `${count(group.length)} of its ${plural(size, "rollout")}`;
  const judged = group.filter(({ correct }) => correct != null);
  if (judged.length === 0) return plural(size, "rollout");
  const right = judged.filter(({ correct }) => correct);
  return `${count(right.length)} of ${count(judged.length)} correct`;
}

function runColumn(run, group, example) {
  const column = el(
    "section.card",
    el("h2", run.name),
    hint(`Problem ${group[0].id} · ${tally(group)} · reward: ${formulaOf(run)}`),
    !haveOnePrompt(group[0], example) && promptTurns(group[0]),
    group.map((rollout) => rolloutBlock(run, rollout)),
  );
  return withArrowKeys(column);
}

export function problemView(runs, current) {
  const run = current.sharedIds.size > 0 ? current : runs.find((one) => one.sharedIds.size > 0);
  const ids = [...run.sharedIds];
  const wanted = chosen("problem");
  const isHeld = run === current && run.sharedIds.has(wanted);
  const id = isHeld ? wanted : ids[0];
  const [example] = run.groups.get(id);
  const groupIn = (other) => other.groups.get(counterpart(run, id, other));
  const absent = runs.filter((other) => !groupIn(other)).map(({ name }) => name);
  const choose = (index) => go({ run: run.index, problem: ids[index], sample: null });
  return [
    wanted !== undefined &&
      !isHeld &&
      notice(`The page holds problem ${wanted} for fewer than two runs, so this is another.`),
    el(
      "section.card",
      el("div.controls", menu("Problem", ids, choose, ids.indexOf(id))),
      promptTurns(example),
      referenceLine(example),
      absent.length > 0 && hint(`The page has no rollouts on it from ${absent.join(", ")}.`),
    ),
    el(
      "div.grid.columns",
      runs.filter(groupIn).map((other) => runColumn(other, groupIn(other), example)),
    ),
  ];
}
