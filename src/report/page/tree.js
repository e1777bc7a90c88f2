// A problem's search tree.
import { el, hint, link, menu, text } from "./dom.js";
import { count, decimal } from "./format.js";

const fates = ["kept", "finished", "pruned", "lookahead"];
const deepestIndent = 24;

function nodeLine(node, depth, ending) {
  const fate = fates.find((known) => known === node.fate);
  const label = el(
    "span",
    `${depth + 1} · ${fate}`,
    el("div.muted", `value ${decimal(node.value)}`),
  );
  label.title = `Step ${depth + 1}, of ${node.tokens} tokens. Its score is ${decimal(node.score)}.`;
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

export function treeView(run, chosen) {
  const { rollouts, trees } = run.sample;
  const tree = trees[chosen] ?? trees[0];
  const own = [...rollouts.entries()].filter(([, rollout]) => rollout.id === tree.id);
  const endingOf = (index) =>
    own
      .filter(([, rollout]) => rollout.node === index)
      .map(([place, { sample, reward }]) =>
        el(
          "div",
          link(`Sample ${sample}: reward ${decimal(reward)}`, `#rollouts/${run.index}/${place}`),
        ),
      );
  const body = el("div.tree.scroll", lines(tree.nodes, endingOf));
  const go = (index) => location.assign(`#tree/${run.index}/${index}`);
  const controls = el(
    "div.controls",
    menu(
      "Problem",
      trees.map(({ id }) => id),
      go,
      trees.indexOf(tree),
    ),
    menu("Show", ["all steps", "kept steps only"], (index) =>
      body.classList.toggle("kept-only", index === 1),
    ),
  );
  const tally = fates.map(
    (fate) => `${count(tree.nodes.filter((node) => node.fate === fate).length)} ${fate}`,
  );
  const prompt = own[0]?.[1].messages.findLast(({ role }) => role === "user");
  return el(
    "section.card",
    controls,
    hint(
      `Steps: ${tally.join(", ")}. Each stands below its parent, with the value that it was ranked by.`,
    ),
    tree.nodes.length < tree.size &&
      hint(`These are the first ${count(tree.nodes.length)} of ${count(tree.size)}.`),
    prompt && el("div.turn", text(prompt.text)),
    body,
  );
}
