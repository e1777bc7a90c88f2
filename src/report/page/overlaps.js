// Finds where the series of a chart would hide each other.

/** As a share of the chart's width and height. */
const nearby = 0.012;
const mostLayers = 4;

function scaler(values, scale) {
  const warp = scale.type === "logarithmic" ? Math.log : (value) => value;
  const ends = [scale.min, scale.max, scale.suggestedMax].filter(Number.isFinite);
  const all = [...values, ...ends].map(warp);
  const least = Math.min(...all);
  const span = Math.max(...all) - least || 1;
  return (value) => (warp(value) - least) / span;
}

function distanceToSegment(point, from, to) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const along = ((point.x - from.x) * dx + (point.y - from.y) * dy) / (dx * dx + dy * dy || 1);
  const share = Math.max(0, Math.min(1, along));
  return Math.hypot(from.x + share * dx - point.x, from.y + share * dy - point.y);
}

function liesOn(point, line) {
  return line.slice(1).some((to, place) => distanceToSegment(point, line[place], to) < nearby);
}

function coincide(one, other) {
  return Math.hypot(one.x - other.x, one.y - other.y) < nearby;
}

/** Lines that only cross, or start at one point, hide nothing. */
function runTogether(one, other) {
  const shared = [
    ...one.filter((point) => liesOn(point, other)),
    ...other.filter((point) => liesOn(point, one)),
  ];
  return shared.some((point) => !coincide(point, shared[0]));
}

/** For each series: how many earlier ones cover its `line`, and each of its `points`. */
export function layersOf(series, scales) {
  const all = series.flatMap(({ points }) => points);
  const [toX, toY] = ["x", "y"].map((key) =>
    scaler(
      all.map((point) => point[key]),
      scales[key],
    ),
  );
  const lines = series.map(({ points }) => points.map(({ x, y }) => ({ x: toX(x), y: toY(y) })));
  return lines.map((line, index) => {
    const above = series[index].isBackdrop ? [] : lines.slice(0, index);
    const covering = (covers) => Math.min(mostLayers, above.filter(covers).length);
    return {
      line: covering((other) => runTogether(line, other)),
      points: line.map((point) => covering((other) => other.some((one) => coincide(one, point)))),
    };
  });
}
