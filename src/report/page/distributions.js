// Charts of the histograms that statistics.cpp makes.
import { axis, barChart, colour, figures, lineChart } from "./charts.js";
import { card } from "./dom.js";
import { count, decimal, plural } from "./format.js";

function binsOf({ start, width, whole, counts, mean_rewards }) {
  const edge = (place) => Number((start + place * width).toPrecision(10));
  return counts.map((rollouts, place) => {
    const low = edge(place);
    const high = whole ? edge(place + 1) - 1 : edge(place + 1);
    const range = low === high ? `${low}` : `${low} to ${high}`;
    return { low, range, middle: (low + high) / 2, rollouts, reward: mean_rewards[place] };
  });
}

export function histogramCard(title, unit, histogram) {
  if (!histogram) return null;
  const bins = binsOf(histogram);
  const isExact = bins.length === 1 || (histogram.whole && histogram.width === 1);
  const xTitle = isExact ? unit : `${unit}, in bins of ${Number(histogram.width.toPrecision(3))}`;
  const labels = bins.map((bin) => `${bin.low}`);
  const rows = bins.map((bin) => [bin.range, count(bin.rollouts)]);
  return card(
    title,
    barChart(labels, histogram.counts, xTitle, "rollouts"),
    figures([unit, "rollouts"], rows),
  );
}

export function rewardByLengthCard(lengths) {
  const bins = lengths ? binsOf(lengths).filter((bin) => bin.reward != null) : [];
  if (bins.length === 0) return null;
  const points = bins.map((bin) => ({
    x: bin.middle,
    y: bin.reward,
    note: `${bin.range} tokens: ${decimal(bin.reward)} over ${plural(bin.rollouts, "rollout")}`,
  }));
  const scales = { x: axis("response tokens"), y: axis("mean reward") };
  const rows = bins.map((bin) => [bin.range, count(bin.rollouts), decimal(bin.reward)]);
  return card(
    "Reward against length",
    lineChart([{ label: "mean reward", colour: colour(0), points }], scales),
    figures(["response tokens", "rollouts", "mean reward"], rows),
  );
}
