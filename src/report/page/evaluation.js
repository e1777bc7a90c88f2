// The page of `rollmark eval`.
import { fooledNotice } from "./audit.js";
import { axis, colour, figures, grey, lineChart } from "./charts.js";
import { card, el, hint, table } from "./dom.js";
import { count, decimal, estimate, percent, plural } from "./format.js";
import { weightsCard } from "./rewards.js";

const lengthKeys = [
  "length_correlation",
  "pair_accuracy_chosen_longer",
  "pair_accuracy_chosen_shorter",
];
const counts = ["rows", "failed", "truncated", "pairs", "label_ties", "reward_ties", "predictions"];

/** Pairs of a name and its figures. */
function columnsOf({ rewards, total, baseline }) {
  return [
    ...Object.entries(rewards),
    ...(total ? [["total", total]] : []),
    ["longer answer wins", baseline],
  ];
}

function cell(found, key) {
  if (found?.[key] === undefined) return "";
  if (found[key] === null) return el("span.muted", "not measured");
  const [low, high] = found.intervals?.[key] ?? [];
  return counts.includes(key)
    ? count(found[key])
    : estimate({ value: found[key], low, high }, decimal);
}

/** `keysOf` gives a column's rows, and `show` its cell in one of them. */
function tableOf(columns, keysOf, title, show) {
  const keys = new Set(columns.flatMap(([, found]) => keysOf(found)));
  if (keys.size === 0) return null;
  const rows = [...keys].map((key) => [
    title(key),
    ...columns.map(([, found]) => show(found, key)),
  ]);
  return table(["", ...columns.map(([name]) => name)], rows);
}

function plainKeys(found) {
  return Object.keys(found).filter((key) => found[key] === null || typeof found[key] === "number");
}

function reliabilityCard(columns) {
  const series = columns
    .filter(([, found]) => found.reliability?.length > 0)
    .map(([label, found], index) => ({
      label,
      colour: colour(index),
      style: { borderWidth: 1 },
      points: found.reliability.map((bin) => ({
        x: bin.probability,
        y: bin.share_true,
        size: bin.count,
        radius: 2 + 9 * Math.sqrt(bin.count / found.predictions),
        note: `${label}: said ${percent(bin.probability)}, was ${percent(bin.share_true)} of ${count(bin.count)}`,
      })),
    }));
  if (series.length === 0) return null;
  const corners = [0, 1].map((end) => ({ x: end, y: end, note: "calibrated" }));
  const style = { borderDash: [4, 4], borderWidth: 1, pointRadius: 0, pointStyle: "line" };
  const diagonal = { label: "calibrated", colour: grey, points: corners, style, isBackdrop: true };
  const range = { min: 0, max: 1 };
  const scales = {
    x: axis("the reward's probability", range),
    y: axis("share of true labels", range),
  };
  const rows = series.flatMap(({ label, points }) =>
    points.map(({ x, y, size }) => [label, decimal(x), decimal(y), count(size)]),
  );
  return card(
    "Reliability",
    hint("A calibrated reward lies on the diagonal. A larger point holds more predictions."),
    lineChart([...series, diagonal], scales, true),
    figures(["reward", "probability", "share true", "predictions"], rows),
  );
}

function lengthCard(columns, titleOf) {
  const keysOf = (found) => lengthKeys.filter((key) => found[key] != null);
  const content = tableOf(columns, keysOf, titleOf, cell);
  const meaning =
    "A reward that favours length correlates with it, and is right more often when the better response is the longer one.";
  return content && card("Does a reward favour length?", hint(meaning), content);
}

export function evaluationLine({ figures: found, data, model }) {
  const files = data.map((name) => (name === "-" ? "standard input" : name)).join(", ");
  const size = `${plural(found.rows, "row")} of ${found.layout}, with ${plural(found.prompts, "prompt")}`;
  return [files, size, model && `model ${model}`].filter(Boolean).join(" · ");
}

export function evaluationView({ figures: all, titles, main, rewards }) {
  const columns = columnsOf(all);
  const titleOf = (key) => (titles[key] ?? key).replaceAll("_", " ");
  const section = (heading, key, show) => {
    const keysOf = (found) => Object.keys(found[key] ?? {});
    const content = tableOf(columns, keysOf, String, (found, name) => show(found[key], name));
    return content && card(heading, content);
  };
  const headline = columns
    .filter(([, found]) => found[main] != null)
    .map(([name, found]) =>
      el(
        "div.card",
        el("span.muted", `${name}: ${titleOf(main)}`),
        el("strong", decimal(found[main])),
      ),
    );
  return [
    fooledNotice(all.audit, true),
    el("div.tiles", headline),
    weightsCard(rewards.filter(({ name }) => name in all.rewards)),
    lengthCard(columns, titleOf),
    reliabilityCard(columns),
    section(`By subset: ${titleOf(main)}`, "subsets", (subsets, name) =>
      cell(subsets?.[name], main),
    ),
    card(
      "All figures",
      hint("In brackets: 95% intervals over prompts."),
      tableOf(columns, plainKeys, titleOf, cell),
    ),
    section(
      "Expected calibration error on half of the prompts, after fitting on the others",
      "calibration",
      (methods, name) => cell(methods?.[name], "ece"),
    ),
    section("RewardBench", "rewardbench", cell),
    section("RewardBench 2", "rewardbench2", cell),
  ];
}
