import { axis, colour, lineChart } from "./charts.js";
import { card, hint, table } from "./dom.js";
import { count, estimate, percent } from "./format.js";
import { otherDataNotice, rulesOf, selectionOf } from "./selection.js";

const looks = [
  { pointStyle: "circle", borderDash: [2, 4] },
  { pointStyle: "rect" },
  { pointStyle: "rectRot", borderDash: [9, 4] },
  { pointStyle: "triangle", borderDash: [9, 3, 2, 3] },
];

/** For each problem, with k of its n rollouts. The prompt is computed once, whatever k is. */
function tokensAt(run, rule, k) {
  const { policy, guide } = run.summary.cost;
  const usesGuide = rule.needsGuide || run.strategy !== "sample";
  const all = policy.computed + (usesGuide ? guide.computed : 0);
  const prompts = Math.min(
    run.statistics.prompt_tokens,
    Math.max(0, policy.computed - policy.generated),
  );
  return (prompts + ((all - prompts) * k) / run.n) / run.summary.problems;
}

function pointsOf(run, rule) {
  // The first k rows of a search cost the whole search.
  const measured = selectionOf(run).filter(([k]) => run.strategy === "sample" || k === run.n);
  return measured
    .filter(([, figures]) => figures[rule.key])
    .map(([k, figures]) => {
      const { value, low, high } = figures[rule.key];
      const x = tokensAt(run, rule, k);
      const note = `${run.name}, ${rule.title}, k ${k}: ${percent(value)} at ${count(x)} tokens`;
      return { x, y: value, value, low, high, k, radius: 5, isHollow: k < run.n, note };
    });
}

function seriesOf(runs) {
  const isAlone = runs.length === 1;
  return runs.filter(hasCostCurve).flatMap((run) =>
    rulesOf(run).map((rule) => {
      return {
        label: isAlone ? rule.title : `${run.name}: ${rule.title}`,
        colour: colour(isAlone ? rule.index : run.index),
        points: pointsOf(run, rule),
        style: looks[rule.index],
      };
    }),
  );
}

/** Responses that were given have no cost, and a server may not tell it. */
export function hasCostCurve(run) {
  return rulesOf(run).length > 0 && run.summary.cost.policy.computed > 0;
}

export function costCurves(runs) {
  const series = seriesOf(runs);
  const absent = runs.filter((run) => !hasCostCurve(run)).map(({ name }) => name);
  const drawn = series.map((one) => ({
    ...one,
    points: one.points.filter((point) => point.x > 0),
  }));
  const ticks = { maxTicksLimit: 8, maxRotation: 0, callback: count };
  const scales = {
    x: axis("tokens computed for each problem", { type: "logarithmic", ticks }),
    y: axis("problems solved", {
      min: 0,
      suggestedMax: highest(series),
      ticks: { format: { style: "percent", minimumFractionDigits: 0 } },
    }),
  };
  const rows = series.flatMap(({ label, points }) =>
    points.map((point) => [
      label,
      point.k,
      `${point.isHollow ? "about " : ""}${count(point.x)}`,
      estimate(point),
    ]),
  );
  return [
    otherDataNotice(runs),
    card(
      "Accuracy against computed tokens",
      hint(
        "Upright lines are 95% intervals. pass@k needs the reference, so no rule can expect more.",
      ),
      lineChart(drawn, scales, true),
      hint(
        "A hollow point uses k of the n rollouts, and its cost is an estimate: the prompt, and k / n of the rest. A search has one point, which includes its guide.",
      ),
      absent.length > 0 &&
        hint(`Left out for lack of an accuracy or a cost: ${absent.join(", ")}.`),
    ),
    card("Figures", table(["selection", "k", "tokens for each problem", "solved"], rows)),
  ];
}

function highest(series) {
  return Math.max(...series.flatMap(({ points }) => points.map((point) => point.high)));
}
