// One column's distribution function and density.
import { percent } from "../base/format.js";
import { DIAMOND, GUIDE, axis, line, markers, pen, upright } from "./marks.js";

const TAIL_SHARE = 0.025;

function frame(result, measure) {
  const bounds = [result.lower, result.upper].filter((bound) => bound != null);
  const shapes = bounds.map((bound) => upright(bound, GUIDE));
  return { xaxis: axis(result.column, { range: bulk(result) }), yaxis: axis(measure), shapes };
}

/** The curve reaches the furthest outlier. If that would squeeze the rest, the view opens on the rest. */
function bulk({ rug: values, curve }) {
  const cut = Math.floor(TAIL_SHARE * values.length);
  const [low, high] = [values[cut], values.at(-1 - cut)];
  const [least, most, width] = [curve.x[0], curve.x.at(-1), high - low];
  if (!width || most - least < 5 * width) return undefined;
  return [Math.max(least - 0.03 * width, low - width), Math.min(most + 0.03 * width, high + width)];
}

function rug({ rug: values }) {
  const ticks = { symbol: "line-ns-open", color: "--faint", size: 9 };
  return markers(
    "values",
    values,
    values.map(() => 0),
    ticks,
    { hoverinfo: "x" },
  );
}

export function cdfFigures(result) {
  const { curve, quantiles } = result;
  const labels = { hovertext: quantiles.probability.map(percent), hoverinfo: "x+text" };
  const data = [
    line("empirical", curve.x, curve.empirical, { color: "--faint", width: 1, shape: "hv" }),
    line("estimate", curve.x, curve.cdf, pen(0)),
    markers("quantiles", quantiles.x, quantiles.probability, DIAMOND, labels),
    rug(result),
  ];
  return [
    { title: "Distribution function", height: 400, data, layout: frame(result, "probability at or below") },
  ];
}

export function densityFigures(result) {
  const { curve, point_masses: masses } = result;
  const density = {
    title: "Density",
    height: 400,
    data: [
      line("estimate", curve.x, curve.density, pen(0), { fill: "tozeroy", fillcolor: "--accent-wash" }),
      rug(result),
    ],
    layout: frame(result, "density"),
  };
  const stems = {
    error_y: { type: "percent", symmetric: false, value: 0, valueminus: 100, width: 0, color: "--warning" },
  };
  const pointMasses = {
    title: "Point masses",
    note: "Values that keep a probability of their own.",
    height: 400,
    data: [markers("", masses.x, masses.probability, DIAMOND, stems)],
    layout: frame(result, "probability"),
  };
  return [result.bandwidth > 0 && density, masses.x.length > 0 && pointMasses];
}
