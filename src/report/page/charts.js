import {
  BarController,
  BarElement,
  CategoryScale,
  Chart,
  Legend,
  LinearScale,
  LineElement,
  LogarithmicScale,
  PointElement,
  ScatterController,
  Tooltip,
} from "chart.js";
import { el, hint, table } from "./dom.js";
import { layersOf } from "./overlaps.js";

Chart.register(BarController, BarElement, CategoryScale, Legend, LinearScale, LineElement);
Chart.register(LogarithmicScale, PointElement, ScatterController, Tooltip);

// Okabe and Ito's hues, which people with any colour vision tell apart.
const palette = ["#2b83cb", "#e08a00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#a39a1a"];
export const grey = "#8a93a3";

/** Those of the current view. Chart.js writes the theme into a config, so each is made anew. */
let charts = [];

export function colour(index) {
  return palette[index % palette.length];
}

export function forgetCharts() {
  charts = [];
}

/** Draws the current view's charts in the current theme. They must be attached. */
export function drawCharts() {
  for (const chart of Object.values(Chart.instances)) chart.destroy();
  const style = getComputedStyle(document.documentElement);
  Chart.defaults.color = style.getPropertyValue("--muted");
  Chart.defaults.borderColor = style.getPropertyValue("--line");
  Chart.defaults.font.family = style.fontFamily;
  Chart.defaults.animation = false;
  Chart.defaults.maintainAspectRatio = false;
  for (const { canvas, makeConfig } of charts) new Chart(canvas, makeConfig());
}

/** Draws a line from a point's `low` to its `high`. */
const intervals = {
  id: "intervals",
  afterDatasetDraw({ ctx, data, scales }, { index, meta }) {
    const series = data.datasets[index];
    ctx.save();
    ctx.strokeStyle = series.borderColor;
    ctx.globalAlpha = 0.45;
    series.data.forEach((point, place) => {
      if (point.low == null) return;
      ctx.beginPath();
      ctx.moveTo(meta.data[place].x, scales.y.getPixelForValue(point.low));
      ctx.lineTo(meta.data[place].x, scales.y.getPixelForValue(point.high));
      ctx.stroke();
    });
    ctx.restore();
  },
};

function frame(makeConfig, isTall) {
  const canvas = el("canvas");
  canvas.role = "img";
  canvas.ariaLabel = "A chart of the figures below";
  charts.push({ canvas, makeConfig });
  return el(isTall ? "div.chart.tall" : "div.chart", canvas);
}

export function axis(title, more = {}) {
  return { title: { display: true, text: title }, ...more };
}

/** A chart's numbers, folded away below it. */
export function figures(titles, rows) {
  return el("details", el("summary.muted", "Figures"), table(titles, rows));
}

export function barChart(labels, values, xTitle, yTitle) {
  const scales = {
    x: axis(xTitle, { grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 14 } }),
    y: axis(yTitle, { ticks: { precision: 0 } }),
  };
  const series = {
    data: values,
    backgroundColor: colour(0),
    categoryPercentage: 1,
    maxBarThickness: 70,
  };
  return frame(() => ({
    type: "bar",
    data: { labels, datasets: [{ ...series }] },
    options: { scales, plugins: { legend: { display: false } } },
  }));
}

/** Chart.js draws earlier series on top, so what they cover is drawn wider and paler. */
function datasetOf({ label, points, colour: tint, style }, layers) {
  const tintAt = (layer) => (layer > 0 ? `${tint}70` : tint);
  return {
    label,
    data: points,
    borderColor: tint,
    backgroundColor: tint,
    borderWidth: 2,
    segment: layers.line > 0 && {
      borderWidth: () => 2 + 5 * layers.line,
      borderColor: () => tintAt(layers.line),
    },
    pointRadius: points.map(({ radius = 4 }, place) => radius + 4 * layers.points[place]),
    pointBackgroundColor: points.map(({ isHollow }, place) =>
      isHollow ? "transparent" : tintAt(layers.points[place]),
    ),
    showLine: true,
    clip: false,
    ...style,
  };
}

/** The legend would otherwise copy the fill of each series' first point. */
function legendLabels(chart) {
  const labels = Chart.defaults.plugins.legend.labels.generateLabels(chart);
  return labels.map((label) => ({ ...label, fillStyle: label.strokeStyle }));
}

/**
 * Each series has a `label`, a `colour`, any of Chart.js's `style`, and `points`. A point has a
 * `note`, and may have a `radius` and `isHollow`. A series that `isBackdrop` may be covered.
 */
export function lineChart(series, scales, isTall = false) {
  const layers = layersOf(series, scales);
  const labels = { usePointStyle: true, generateLabels: legendLabels };
  const makeConfig = () => ({
    type: "scatter",
    data: { datasets: series.map((one, index) => datasetOf(one, layers[index])) },
    options: {
      scales,
      layout: { padding: 6 },
      plugins: {
        legend: { display: series.length > 1, position: "bottom", labels },
        tooltip: { callbacks: { title: () => "", label: ({ raw }) => raw.note } },
      },
    },
    plugins: [intervals],
  });
  const overlap = layers.some(({ line }) => line > 0);
  return [
    frame(makeConfig, isTall),
    overlap && hint("Where lines coincide, the one underneath is drawn wider and paler."),
  ];
}
