// For each analysis: its name, its headline numbers and its figures, all from the JSON result.
import { count, number, percent } from "../base/format.js";
import { table } from "../base/parts.js";
import { correlationFigure } from "./correlation.js";
import { compareFigures, depthFigures } from "./depth.js";
import { cdfFigures, densityFigures } from "./distribution.js";
import { forecastFigures } from "./forecast.js";
import { columnsFigure, notableColumns, statisticsFigure } from "./monitor.js";
import { projectionFigures } from "./projection.js";
import { regressionFigures } from "./regression.js";
import { rocFigures } from "./roc.js";
import { scatterFigures } from "./scatter.js";

const ALARMS_LISTED = 10;

function alarmList(alarms) {
  if (!alarms.length) return null;
  const rows = alarms
    .slice(0, ALARMS_LISTED)
    .map((alarm) => [
      alarm.summary,
      ...[alarm.since_row, alarm.row].map(count),
      alarm.resolved_row == null ? "still open" : count(alarm.resolved_row),
    ]);
  const header = ["What changed", "Began near row", "Opened at", "Ended at"];
  const note = alarms.length > rows.length && `The first ${rows.length} of ${count(alarms.length)}.`;
  return {
    title: "Alarms",
    note,
    wide: true,
    content: table({ header, rows, numeric: [false, true, true, true] }),
  };
}

function scanFigures(scan) {
  const names = notableColumns(scan.columns, scan.alarms);
  return [
    alarmList(scan.alarms),
    columnsFigure(scan, { names }),
    statisticsFigure(scan),
    correlationFigure("Correlation in the reference", scan.columns, [["", scan.baseline.correlation]]),
  ];
}

const smoothing = (r) => [
  ["Method", r.method],
  ["Bandwidth", number(r.bandwidth)],
];

export const RESULTS = {
  scan: {
    title: "Change scan",
    headline: (r) => [
      ["Reference rows", count(r.reference_rows)],
      ["Alarms", count(r.alarms.length)],
      ["Outliers", count(r.outliers)],
    ],
    figures: scanFigures,
  },
  regression: {
    title: "Regression",
    headline: (r) => [
      ["Method", r.method],
      ["Residual scale", number(r.scale)],
      ["Outliers", count(r.outlier_rows.length)],
    ],
    figures: regressionFigures,
  },
  scatter: {
    title: "Scatter and outliers",
    headline: (r) => [
      ["Method", r.method],
      ["Cutoff", number(r.cutoff, 3)],
      ["Outliers", count(r.outlier_rows.length)],
    ],
    figures: scatterFigures,
  },
  depth: {
    title: "Depth",
    headline: (r) => [
      ["Kind", r.kind],
      ["Measured among", count(r.n_reference)],
    ],
    figures: depthFigures,
  },
  compare: {
    title: "Two samples",
    headline: (r) => [
      ["D1", count(r.d1)],
      ["D2", count(r.d2)],
      ["Liu-Singh index", number(r.liu_singh, 3)],
    ],
    figures: compareFigures,
  },
  projection: {
    title: "Projection",
    headline: (r) => [
      ["Columns", count(r.columns.length)],
      ["Method", r.method],
    ],
    figures: projectionFigures,
  },
  cdf: { title: "Distribution function", headline: smoothing, figures: cdfFigures },
  density: { title: "Density", headline: smoothing, figures: densityFigures },
  roc: {
    title: "ROC",
    headline: (r) => [
      ["Positives", count(r.n_positive)],
      ["AUC", number(r.auc, 3)],
      [
        `${percent(r.confidence)} interval`,
        r.auc_interval?.map((end) => number(end, 3)).join(" to ") ?? "none",
      ],
    ],
    figures: rocFigures,
  },
  forecast: {
    title: "Forecast",
    headline: (r) => [
      ["Series", count(r.series.length)],
      ["Steps ahead", count(r.horizon)],
    ],
    figures: forecastFigures,
  },
  columns: { title: "Columns", headline: (r) => [["Columns", count(r.columns.length)]], figures: () => [] },
};
