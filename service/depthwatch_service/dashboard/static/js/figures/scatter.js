// Robust location and scatter: the rows, their distances and the correlations.
import { correlationFigure } from "./correlation.js";
import {
  CROSS,
  DOT,
  axes,
  cloud,
  columnOf,
  diagonal,
  level,
  outline,
  pen,
  rowNumbers,
  upright,
} from "./marks.js";

const ELLIPSE_CORNERS = 90;

export function scatterFigures(result) {
  const { distances, classical_distances: classical, outliers, cutoff } = result;
  const rowOf = rowNumbers(result);
  const groups = [
    ["regular", DOT],
    ["outlier", CROSS, (i) => outliers[i]],
  ];
  return [
    {
      title: "Robust distances",
      note: "Rows above the dashed cutoff are outliers.",
      data: cloud(
        distances.map((_, i) => rowOf(i)),
        distances,
        groups,
        rowOf,
      ),
      layout: axes("row", "robust distance", { shapes: [level(cutoff)] }),
    },
    {
      title: "Robust against classical distances",
      note: "Outliers at the upper left are hidden from the mean and covariance.",
      data: [diagonal([0, ...classical]), ...cloud(classical, distances, groups, rowOf)],
      layout: axes("classical distance", "robust distance", { shapes: [level(cutoff), upright(cutoff)] }),
    },
    correlationFigure("Correlation", result.columns, [["", result.correlation]]),
    result.columns.length > 1 && rowsFigure(result),
  ];
}

function rowsFigure({ points, columns, outlier_rows: outlierRows, ...fit }) {
  const flagged = new Set(outlierRows);
  const groups = [
    ["regular", DOT],
    ["outlier", CROSS, (i) => flagged.has(points.rows[i])],
  ];
  const others = columns.length > 2 ? " A row inside it may be an outlier in other columns." : "";
  return {
    title: columns.length > 2 ? "The first two columns" : "Rows",
    note: `The ellipse is the cutoff.${others}`,
    data: [
      ...cloud(columnOf(points.values, 0), columnOf(points.values, 1), groups, (i) => points.rows[i]),
      outline("cutoff", ellipse(fit), { ...pen(0), color: "--ink", width: 1.3 }),
    ],
    layout: axes(columns[0], columns[1]),
  };
}

function ellipse({ location, scatter, correlation, cutoff }) {
  const phase = Math.acos(Math.min(Math.max(correlation[0][1] ?? 0, -1), 1));
  return Array.from({ length: ELLIPSE_CORNERS }, (_, k) => {
    const angle = (2 * Math.PI * k) / ELLIPSE_CORNERS;
    return [0, 1].map((j) => location[j] + cutoff * Math.sqrt(scatter[j][j]) * Math.cos(angle + j * phase));
  });
}
