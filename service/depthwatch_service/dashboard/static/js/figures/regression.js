// A regression's fit, its outlier map and its sensitivity curves.
import {
  CROSS,
  DIAMOND,
  DOT,
  axes,
  cloud,
  columnOf,
  diagonal,
  extent,
  level,
  line,
  pen,
  rowNumbers,
  upright,
} from "./marks.js";

const MOST_SENSITIVITY_FIGURES = 4;
const KINDS = [
  ["regular", "regular", DOT],
  ["good_leverage", "good leverage", { color: "--good", size: 6, symbol: "square-open" }],
  ["vertical", "vertical outlier", DIAMOND],
  ["bad_leverage", "bad leverage", CROSS],
];

export function regressionFigures(result) {
  const map = result.outlier_map;
  const groups = KINDS.map(([kind, name, marker]) => [name, marker, (i) => map.kinds[i] === kind]);
  const points = (x, y) => cloud(x, y, groups, rowNumbers(result));
  const limits = [level(map.residual_cutoff), level(-map.residual_cutoff), upright(map.distance_cutoff)];
  const outlierMap = {
    title: "Outlier map",
    note: result.exact_fit
      ? "Most rows fit exactly, so the others have no standardised residual and are not drawn."
      : "Rows above or below the dashed lines miss the fit. Those to the right have unusual predictors.",
    data: points(map.distances, map.standardised_residuals),
    layout: axes("robust distance of the predictors", "standardised residual", { shapes: limits }),
  };
  return [
    result.x ? lines(result, points) : observedAndFitted(result, points),
    outlierMap,
    ...sensitivity(result),
  ];
}

function lines(result, points) {
  const ends = extent(result.x);
  const fits = result.comparison.length ? result.comparison : [result];
  const fitted = ({ method, coef }, i) =>
    line(
      `${method} fit`,
      ends,
      ends.map((x) => coef[0] + coef[1] * x),
      pen(i),
    );
  return {
    title: "Fit",
    note: `${result.response} against ${result.predictors[0]}.`,
    data: [...points(result.x, result.y), ...fits.map(fitted)],
    layout: axes(result.predictors[0], result.response),
  };
}

function observedAndFitted(result, points) {
  return {
    title: "Observed against fitted",
    note: "Rows on the diagonal are fitted exactly.",
    data: [diagonal(result.fitted), ...points(result.fitted, result.y)],
    layout: axes("fitted", result.response),
  };
}

function sensitivity({ sensitivity: curves, names }) {
  if (!curves) return [];
  return names.slice(0, MOST_SENSITIVITY_FIGURES).map((name, j) => ({
    title: `Sensitivity of ${name}`,
    note: "How far one added row moves this coefficient.",
    data: Object.entries(curves.change).map(([method, change], i) =>
      line(method, curves.values, columnOf(change, j), pen(i)),
    ),
    layout: axes(`${curves.column} of the added row`, "scaled change", { showlegend: true }),
  }));
}
