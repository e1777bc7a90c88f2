// Finds a problem in a run's sample, and the same problem in another run.
import { link } from "./address.js";
import { decimal } from "./format.js";

/** Adds what the views look up. */
export function prepareRuns(runs) {
  runs.forEach((run, index) => {
    const pairs = run.against_first?.problems ?? [];
    run.index = index;
    run.groups = Map.groupBy(run.sample.rollouts, ({ id }) => id);
    run.toFirst = new Map(pairs.map(({ id, first_id }) => [id, first_id]));
    run.fromFirst = new Map(pairs.map(({ id, first_id }) => [first_id, id]));
    // `auto` stands for verifiers that may have scored no row.
    const scored = run.statistics.scores.map(({ name }) => name);
    if (scored.length > 0) run.rewards = run.rewards.filter(({ name }) => scored.includes(name));
  });
  for (const run of runs) {
    const isShared = (id) =>
      runs.some((other) => other !== run && other.groups.has(counterpart(run, id, other)));
    run.sharedIds = new Set([...run.groups.keys()].filter(isShared));
  }
}

export function promptOf({ messages, prompt_size }) {
  return messages.slice(0, prompt_size);
}

export function haveOnePrompt(one, other) {
  return JSON.stringify(promptOf(one)) === JSON.stringify(promptOf(other));
}

/** The id that a problem of `run` has in `other`. Undefined if the page knows of none. */
export function counterpart(run, id, other) {
  if (run === other) return id;
  const inFirst = run.index === 0 ? id : run.toFirst.get(id);
  const paired = other.index === 0 ? inFirst : other.fromFirst.get(inFirst);
  if (paired !== undefined) return paired;
  const [own, theirs] = [run, other].map(({ groups }) => groups.get(id)?.[0]);
  const isSame = own && theirs && haveOnePrompt(own, theirs) && own.reference === theirs.reference;
  return isSame ? id : undefined;
}

/** The changes of the address that turn from one run to another, and stay on the problem. */
export function changeOfRun(run, problem, other) {
  return { run: other.index, problem: counterpart(run, problem, other) ?? problem };
}

export function haveSameProblems([first, ...others]) {
  const size = first.summary.problems;
  return others.every((run) => run.summary.problems === size && run.against_first.shared === size);
}

export function nameOf({ id, sample }) {
  return `Problem ${id}, sample ${sample}`;
}

/** It clears the search and the filter, which might hide the rollout. */
export function rolloutLink(words, run, { id, sample }) {
  const place = { view: "rollouts", run: run.index, problem: id, sample };
  return link(words, { ...place, search: null, show: null });
}

export function weightOf(run, name) {
  return run.rewards.find((reward) => reward.name === name)?.weight;
}

/** As in "math + 0.1 × whitebox". */
export function formulaOf({ rewards }) {
  const terms = rewards.map(({ name, weight }) => (weight === 1 ? name : `${weight} × ${name}`));
  return terms.join(" + ") || "none";
}

export function rewardText({ reward }) {
  return reward == null ? null : `reward ${decimal(reward)}`;
}
