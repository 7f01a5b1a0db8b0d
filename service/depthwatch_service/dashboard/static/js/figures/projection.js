// Projections, their loadings and outlier map, and rows drawn as lines.
import { count, percent, shorten } from "../base/format.js";
import {
  CROSS,
  DOT,
  axes,
  axis,
  cloud,
  columnOf,
  indices,
  level,
  line,
  rowNumbers,
  thinned,
  upright,
} from "./marks.js";

const MOST_LINES = 400;
const MOST_LOADINGS = 12;

export function projectionFigures(result) {
  if (result.positions) return [rowLines(result)];
  const { coordinates, outlier_map: map, explained } = result;
  const rowOf = rowNumbers(result);
  const groups = [
    ["regular", DOT],
    ["outlier", CROSS, (i) => map?.outliers[i]],
  ];
  const label = (k) => `component ${k + 1}${explained ? ` (${percent(explained[k])})` : ""}`;
  const flat = coordinates[0].length < 2;
  const [x, y] = flat
    ? [coordinates.map((_, i) => rowOf(i)), columnOf(coordinates, 0)]
    : [0, 1].map((k) => columnOf(coordinates, k));
  return [
    {
      title: "Projection",
      note: explained ? "Each axis gives its share of the variance." : "Each point is a row.",
      data: cloud(x, y, groups, rowOf),
      layout: flat ? axes("row", label(0)) : axes(label(0), label(1)),
    },
    result.components && loadings(result),
    map && {
      title: "Outlier map",
      note: "Rows to the right are far out along the components; those above lie off them.",
      data: cloud(map.score_distances, map.orthogonal_distances, groups, rowOf),
      layout: axes("score distance", "orthogonal distance", {
        shapes: [upright(map.score_cutoff), level(map.orthogonal_cutoff)],
      }),
    },
  ];
}

function loadings({ components, columns }) {
  const leading = components.slice(0, 2);
  const weight = (j) => Math.hypot(...columnOf(leading, j));
  const drawn = indices(columns)
    .sort((a, b) => weight(b) - weight(a))
    .slice(0, MOST_LOADINGS);
  const markers = [{ color: "--accent" }, { color: "--warning", pattern: { shape: "/", size: 5 } }];
  const bars = (component, k) => ({
    type: "bar",
    orientation: "h",
    name: `component ${k + 1}`,
    x: drawn.map((j) => component[j]),
    y: indices(drawn),
    marker: markers[k],
    hoverinfo: "x+name",
  });
  const ticks = { tickvals: indices(drawn), ticktext: drawn.map((j) => shorten(columns[j], 18)) };
  return {
    title: "Loadings",
    note:
      drawn.length < columns.length
        ? `The ${drawn.length} weightiest columns.`
        : "Each column's weight in the components.",
    data: leading.map(bars),
    layout: { xaxis: axis("loading"), yaxis: { ...ticks, autorange: "reversed", showgrid: false } },
  };
}

function rowLines({ coordinates, positions, method, columns, input }) {
  const drawn = thinned(coordinates, MOST_LINES);
  const andrews = method === "andrews";
  // Overlaps within a trace do not darken, so the rows are dealt among a few.
  const traces = Array.from({ length: 8 }, (_, k) => {
    const rows = drawn.filter((_, i) => i % 8 === k);
    const [x, y] = [rows.flatMap(() => [...positions, null]), rows.flatMap((row) => [...row, null])];
    return line("", x, y, { color: "--accent", width: 0.7 }, { opacity: 0.45, hoverinfo: "skip" });
  });
  const named = { tickvals: positions, ticktext: columns.map((name) => shorten(name, 18)) };
  const part =
    drawn.length < input.rows ? ` ${count(drawn.length)} of ${count(input.rows)} rows are drawn.` : "";
  return {
    title: andrews ? "Andrews curves" : "Profiles",
    note: `Each line is a row, and like rows run together.${part}`,
    data: traces,
    layout: { xaxis: andrews ? axis("t") : named, yaxis: axis(andrews ? "f(t)" : "standardised value") },
  };
}
