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
      const note = `${run.title}, ${rule.title}, k ${k}: ${percent(value)} at ${count(x)} tokens`;
      return { x, y: value, value, low, high, k, isEstimate: k < run.n, note };
    });
}

function seriesOf(runs) {
  const isAlone = runs.length === 1;
  return runs.flatMap((run, index) =>
    rulesOf(run).map((rule) => {
      const tint = colour(isAlone ? rule.index : index);
      const pointBackgroundColor = ({ raw }) => (raw?.isEstimate ? "transparent" : tint);
      return {
        label: isAlone ? rule.title : `${run.title}: ${rule.title}`,
        colour: tint,
        points: pointsOf(run, rule),
        style: { ...looks[rule.index], pointRadius: 5, pointBackgroundColor },
      };
    }),
  );
}

export function costCurves(runs) {
  const series = seriesOf(runs);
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
      `${point.isEstimate ? "about " : ""}${count(point.x)}`,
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
    ),
    card("Figures", table(["selection", "k", "tokens for each problem", "solved"], rows)),
  ];
}

function highest(series) {
  return Math.max(...series.flatMap(({ points }) => points.map((point) => point.high)));
}
