// What the form asks first for each analysis. Its other options come from the OpenAPI document.
//
// `columns` are its pickers, `options` the fields shown beside them, and `companions` further requests
// whose figures belong with it.
import { bagplot } from "../figures/depth.js";
import { projectionFigures } from "../figures/projection.js";

const MOST_ROWS_FOR_CURVES = 10_000;

const numbers = (table) =>
  table.columns.filter(({ kind, problem }) => !problem && (kind === "number" || kind === "boolean"));
const measured = (table) => numbers(table).filter(({ distinct }) => distinct > 2);
const twoValued = (table) => table.columns.filter(({ distinct }) => distinct === 2);
const untimed = (table) => table.columns.filter(({ kind }) => kind !== "time" && kind !== "empty");

// `among` gives a picker's columns. One that is left alone leaves the choice to the service.
const many = (option, label, among = numbers) => ({ option, label, among, many: true });
const one = (option, label, among, usual) => ({ option, label, among, usual });
const COLUMNS = many("columns", "Columns");
const ONE_COLUMN = one("x", "Column", numbers, (table) => measured(table)[0]);

export const ANALYSES = {
  scan: {
    summary: "When did the rows change, and how?",
    columns: [COLUMNS],
    options: ["reference_rows", "false_alarm_every", "window"],
  },
  regression: {
    summary: "A fit that outliers cannot bend.",
    columns: [
      one("y", "Response", numbers, (table) => numbers(table).at(-1)),
      many("x", "Predictors", untimed),
    ],
    options: ["method"],
  },
  scatter: {
    summary: "Odd rows, distances and the bagplot.",
    columns: [COLUMNS],
    options: ["method"],
    companions: ({ columns }) =>
      columns.length > 1
        ? [["depth", { columns: columns.slice(0, 2), bagplot: true }, (result) => [bagplot(result)]]]
        : [],
  },
  projection: {
    summary: "Many columns in two, and Andrews curves.",
    columns: [COLUMNS],
    options: ["method", "scale"],
    companions: ({ columns, positions, input }) =>
      positions || input.rows > MOST_ROWS_FOR_CURVES
        ? []
        : [["projection", { columns, method: "andrews" }, projectionFigures]],
  },
  forecast: {
    summary: "The next steps, and the tree behind them.",
    columns: [many("y", "Columns")],
    options: ["horizon", "period"],
  },
  cdf: {
    summary: "Quantiles that respect the bounds.",
    columns: [ONE_COLUMN],
    options: ["lower", "upper", "drop_missing"],
  },
  density: {
    summary: "The shape of one column.",
    columns: [ONE_COLUMN],
    options: ["lower", "upper", "drop_missing"],
  },
  roc: {
    summary: "How well a score tells two classes apart.",
    columns: [
      one("scores", "Scores", numbers, (table) => measured(table)[0]),
      one("labels", "Labels", untimed, (table) => twoValued(table).at(-1)),
    ],
    options: ["positive", "direction", "drop_missing"],
  },
  depth: {
    summary: "How central each row is.",
    columns: [COLUMNS],
    options: ["kind", "bagplot", "contours"],
  },
  compare: {
    summary: "Does it differ from a second file?",
    columns: [COLUMNS],
    options: ["reference", "kind"],
  },
};
