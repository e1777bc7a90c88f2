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
import { el, table } from "./dom.js";

Chart.register(BarController, BarElement, CategoryScale, Legend, LinearScale, LineElement);
Chart.register(LogarithmicScale, PointElement, ScatterController, Tooltip);

// Okabe and Ito's hues, which people with any colour vision tell apart.
const palette = ["#2b83cb", "#e08a00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#a39a1a"];
export const grey = "#8a93a3";

let waiting = [];

export function colour(index) {
  return palette[index % palette.length];
}

/** Draws the charts made since the last call, in place of the earlier ones. They must be attached. */
export function drawCharts() {
  for (const chart of Object.values(Chart.instances)) chart.destroy();
  const style = getComputedStyle(document.documentElement);
  Chart.defaults.color = style.getPropertyValue("--muted");
  Chart.defaults.borderColor = style.getPropertyValue("--line");
  Chart.defaults.font.family = style.fontFamily;
  Chart.defaults.animation = false;
  Chart.defaults.maintainAspectRatio = false;
  for (const { canvas, config } of waiting) new Chart(canvas, config);
  waiting = [];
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

function frame(config, isTall) {
  const canvas = el("canvas");
  canvas.role = "img";
  canvas.ariaLabel = "A chart of the figures below";
  waiting.push({ canvas, config });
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
  const options = { scales, plugins: { legend: { display: false } } };
  return frame({ type: "bar", data: { labels, datasets: [series] }, options });
}

/** Each series has a `label`, a `colour`, any of Chart.js's `style`, and `points` with a `note`. */
export function lineChart(series, scales, isTall = false) {
  const datasets = series.map((one) => ({
    label: one.label,
    data: one.points,
    borderColor: one.colour,
    backgroundColor: one.colour,
    borderWidth: 2,
    pointRadius: 4,
    showLine: true,
    clip: false,
    ...one.style,
  }));
  const plugins = {
    legend: { display: series.length > 1, position: "bottom", labels: { usePointStyle: true } },
    tooltip: { callbacks: { title: () => "", label: ({ raw }) => raw.note } },
  };
  const options = { scales, plugins, layout: { padding: 6 } };
  return frame({ type: "scatter", data: { datasets }, options, plugins: [intervals] }, isTall);
}
