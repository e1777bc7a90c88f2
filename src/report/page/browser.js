// The list of rollouts, with its search and filters.
import { el, hint, menu } from "./dom.js";
import { count, decimal } from "./format.js";
import { nameOf, rolloutCard } from "./rollout.js";

const scoresOf = (rollout) => Object.values(rollout.scores);
const hasFailed = (rollout) =>
  rollout.error != null || scoresOf(rollout).some(({ status }) => status === "error");

const filters = {
  all: () => true,
  "reward above 0": ({ reward }) => reward > 0,
  "reward 0 or below": ({ reward }) => reward != null && reward <= 0,
  "positive advantage": ({ advantage }) => advantage > 0,
  "negative advantage": ({ advantage }) => advantage < 0,
  "no answer, or undecided": (rollout) =>
    scoresOf(rollout).some(({ status }) => status === "no_answer" || status === "undecided"),
  "cut by a limit": ({ finish_reason }) =>
    ["length", "tool_calls", "max_turns"].includes(finish_reason),
  "with tool calls": ({ calls }) => calls?.length > 0,
  failed: hasFailed,
};

/** The smallest key comes first. */
const orders = {
  problem: () => 0,
  "highest reward": ({ reward }) => -(reward ?? -Number.MAX_VALUE),
  "lowest reward": ({ reward }) => reward ?? Number.MAX_VALUE,
  longest: ({ length }) => -length,
  shortest: ({ length }) => length,
};

function searchedText(rollout) {
  const turns = rollout.messages.flatMap(({ text, reasoning, calls }) => [text, reasoning, calls]);
  const grades = scoresOf(rollout).flatMap(({ answer, reason }) => [answer, reason]);
  return [nameOf(rollout), rollout.error, ...turns, ...grades].join("\n").toLowerCase();
}

function entryOf(rollout, open) {
  const tone = rollout.reward > 0 ? "span.good" : "span";
  const mark = hasFailed(rollout) ? el("span.bad", "failed") : el(tone, decimal(rollout.reward));
  const start = el("div.muted", rollout.error ?? rollout.response);
  const button = el("button", el("span.headline", nameOf(rollout), mark), start);
  const entry = { rollout, button, text: searchedText(rollout) };
  button.onclick = () => open(entry);
  return entry;
}

function sampleLine(shown, all) {
  if (shown === all) return "The page holds every rollout of the run.";
  return `The page holds a sample of ${count(shown)} of the ${count(all)} rollouts: groups drawn at random, and a few with failures. All figures cover the whole run.`;
}

/** `opened` is the index of the rollout to start with. */
export function browser(run, opened) {
  const { rollouts, trees } = run.sample;
  const list = el("div.card.list");
  const detail = el("div");
  const matches = el("span.muted");
  const search = el("input");
  const chosen = { filter: filters.all, order: orders.problem, entry: null };
  const entries = rollouts.map((rollout) => entryOf(rollout, open));

  function open(entry) {
    if (chosen.entry) chosen.entry.button.ariaCurrent = null;
    chosen.entry = entry;
    if (!entry) return detail.replaceChildren();
    entry.button.ariaCurrent = "true";
    const tree = trees.findIndex(({ id }) => id === entry.rollout.id);
    detail.replaceChildren(rolloutCard(entry.rollout, tree >= 0 && `#tree/${run.index}/${tree}`));
  }

  function update() {
    const query = search.value.trim().toLowerCase();
    const found = entries.filter(
      ({ rollout, text }) => chosen.filter(rollout) && text.includes(query),
    );
    found.sort((one, other) => chosen.order(one.rollout) - chosen.order(other.rollout));
    list.replaceChildren(...found.map(({ button }) => button));
    list.hidden = found.length === 0;
    matches.textContent = `${count(found.length)} found`;
    if (!found.includes(chosen.entry)) open(found[0]);
  }

  const menuOf = (label, choices, key) =>
    menu(label, Object.keys(choices), (index) => {
      chosen[key] = Object.values(choices)[index];
      update();
    });
  Object.assign(search, {
    type: "search",
    placeholder: "Search",
    ariaLabel: "Search",
    oninput: update,
  });
  open(entries[opened]);
  update();
  requestAnimationFrame(() => list.scrollTo(0, chosen.entry?.button.offsetTop));
  const controls = el(
    "div.controls",
    search,
    menuOf("Show", filters, "filter"),
    menuOf("Order", orders, "order"),
    matches,
  );
  return [
    el("div.card", controls, hint(sampleLine(rollouts.length, run.statistics.rollouts))),
    el("div.browser", list, detail),
  ];
}
