// A problem's search tree.
import { chosen, go } from "./address.js";
import { el, hint, notice, text } from "./dom.js";
import { count, decimal } from "./format.js";
import { withArrowKeys } from "./keys.js";
import { addressMenu, choiceOf, menu } from "./menus.js";
import { promptOf, rewardText, rolloutLink } from "./runs.js";
import { verdictMark } from "./verdict.js";

const fates = ["kept", "finished", "pruned", "lookahead"];
const deepestIndent = 24;
const hidesSteps = { "all steps": false, "kept steps only": true };

function nodeLine(node, depth, ending) {
  const fate = fates.find((known) => known === node.fate);
  const label = el(
    "span",
    `${depth + 1} · ${fate}`,
    el("div.muted", `value ${decimal(node.value)}`),
    node.score != null &&
      node.score !== node.value &&
      el("div.muted", `score ${decimal(node.score)}`),
  );
  label.title = `Step ${depth + 1}, of ${node.tokens} tokens.`;
  return el(`div.node.${fate}`, label, el("div", text(node.text || "(the end)"), ending));
}

/** Depth first, with no recursion and no nesting, since a search may have thousands of steps. */
function lines(nodes, endingOf) {
  const children = Map.groupBy(nodes.keys(), (index) => nodes[index].parent);
  const below = (parent, depth) =>
    (children.get(parent) ?? []).map((index) => ({ index, depth })).reverse();
  const waiting = below(null, 0);
  const result = [];
  while (waiting.length > 0) {
    const { index, depth } = waiting.pop();
    const line = nodeLine(nodes[index], depth, endingOf(index));
    line.style.setProperty("--depth", Math.min(depth, deepestIndent));
    result.push(line);
    waiting.push(...below(index, depth + 1));
  }
  return result;
}

function endingLine(run, rollout) {
  const words = [`Sample ${rollout.sample}`, rewardText(rollout)].filter(Boolean).join(": ");
  return el("div", rolloutLink(words, run, rollout), " ", verdictMark(rollout));
}

function tallyLine({ nodes }) {
  const tally = fates.map(
    (fate) => `${count(nodes.filter((node) => node.fate === fate).length)} ${fate}`,
  );
  return `Steps: ${tally.join(", ")}. Each stands below its parent, with the value that it was ranked by.`;
}

function treeCard(run, tree) {
  const own = run.groups.get(tree.id) ?? [];
  const endingOf = (index) =>
    own.filter(({ node }) => node === index).map((rollout) => endingLine(run, rollout));
  const body = withArrowKeys(el("div.tree.scroll", lines(tree.nodes, endingOf)));
  const update = () =>
    body.classList.toggle("kept-only", hidesSteps[choiceOf("steps", hidesSteps)]);
  update();
  const ids = run.sample.trees.map(({ id }) => id);
  const choose = (index) => go({ problem: ids[index], sample: null });
  const prompt = own[0] && promptOf(own[0]).findLast(({ role }) => role === "user");
  return el(
    "section.card",
    el(
      "div.controls",
      menu("Problem", ids, choose, ids.indexOf(tree.id)),
      addressMenu("Show", "steps", hidesSteps, update),
    ),
    hint(tallyLine(tree)),
    tree.nodes.length < tree.size &&
      hint(`These are the first ${count(tree.nodes.length)} of ${count(tree.size)}.`),
    prompt && el("div.turn", text(prompt.text)),
    body,
  );
}

export function treeView(run) {
  const wanted = chosen("problem");
  const tree = run.sample.trees.find(({ id }) => id === wanted);
  return [
    wanted !== undefined &&
      !tree &&
      notice(`The page has no tree of problem ${wanted}, so this is another.`),
    treeCard(run, tree ?? run.sample.trees[0]),
  ];
}
