// A scan's or a stream's columns over time, and its statistics against their limits.
import { count, plural } from "../base/format.js";
import { CROSS, LIMIT, band, columnOf, extent, indices, level, line, markers } from "./marks.js";
import { stacked, timeline } from "./timeline.js";

export const COLUMNS_AT_ONCE = 6;
const BAND_DEVIATIONS = 2;
const LASTING_ROWS = 5;
const LOWEST_SCORE_DRAWN = 0.05;
const RAW = { color: "--faint", width: 0.8 };
const TICK = { color: "--danger", size: 5, symbol: "line-ns-open" };
const BOLD = { color: "--accent", width: 1.8 };

/** The names worth a look, in the table's order: those that alarms put first, then the leading ones. */
export function notableColumns(columns, alarms) {
  const blamed = [0, 1].flatMap((rank) => alarms.map((alarm) => alarm.columns[rank]?.name));
  const chosen = new Set([...new Set([...blamed, ...columns])].filter(Boolean).slice(0, COLUMNS_AT_ONCE));
  return columns.filter((name) => chosen.has(name));
}

export function columnsFigure(scan, { names, local = false }) {
  const { series, windows, columns } = scan;
  if (!series.row.length || !names.length) return null;
  const time = timeline(series, { local });
  const x = series.row.map(time.at);
  const windowX = windows.row.map(time.at);
  const wildRows = new Set(scan.outlier_rows);
  const wild = indices(x).filter((i) => wildRows.has(series.row[i]));
  const windowBefore = new Map(wild.map((i) => [i, windows.row.findLastIndex((row) => row < series.row[i])]));

  const panels = names.map((name) => {
    const j = columns.indexOf(name);
    const [values, centre, spread] = [series.values, windows.location, windows.spread].map((m) =>
      columnOf(m, j),
    );
    const edge = (side) => centre.map((c, i) => (c == null ? null : c + side * BAND_DEVIATIONS * spread[i]));
    const [lower, upper] = [edge(-1), edge(1)];
    const range = usefulRange(values, [...lower, ...upper]);
    const standsOut = (i) => {
      const k = windowBefore.get(i);
      return values[i] != null && !(values[i] >= (lower[k] ?? NaN) && values[i] <= upper[k]);
    };
    const traces = [
      line("rows", x, values, RAW, {
        customdata: series.row,
        hovertemplate: "%{y:.6~g} at row %{customdata:,}<extra></extra>",
      }),
      ...(windowX.length ? [band("±2 robust SD", windowX, lower, upper)] : []),
      ...(windowX.length ? [line("robust centre", windowX, centre, BOLD, { hoverinfo: "skip" })] : []),
      ...(wild.length && range ? outlierMarks(wild, wild.filter(standsOut), x, values, range) : []),
    ];
    return { title: range ? name : `${name} (no values)`, traces, yaxis: { range } };
  });
  const notes = [
    names.length < columns.length && `${count(names.length)} of ${plural(columns.length, "column")}.`,
    series.stride > 1 && `One row in ${count(series.stride)} is drawn.`,
    wild.length > 0 && "Crosses are outliers' values outside the band; triangles are off the scale.",
    scan.outliers > scan.outlier_rows.length &&
      `Only the first ${count(scan.outlier_rows.length)} outliers are marked.`,
    time.note,
  ];
  const panelHeight = names.length > 3 ? 122 : 150;
  return {
    title: "Columns",
    note: notes.filter(Boolean).join(" "),
    ...stacked(panels, { scan, time, panelHeight }),
  };
}

/** A row is an outlier as a whole, so each gets a tick, but only the values that stand out get a cross. */
function outlierMarks(wild, standingOut, x, values, [low, high]) {
  const actual = standingOut.map((i) => values[i]);
  const symbol = actual.map((value) =>
    value > high ? "triangle-up" : value < low ? "triangle-down" : CROSS.symbol,
  );
  const pinned = actual.map((value) => Math.min(Math.max(value, low), high));
  const plain = { cliponaxis: false, hoverinfo: "skip" };
  return [
    markers(
      "outlier row",
      wild.map((i) => x[i]),
      wild.map(() => low),
      TICK,
      plain,
    ),
    markers(
      "",
      standingOut.map((i) => x[i]),
      pinned,
      { ...CROSS, size: 6, line: { width: 0 }, symbol },
      plain,
    ),
  ];
}

/** A range that holds the band and every lasting move, but that a lone wild value cannot stretch. */
function usefulRange(values, bandEdges) {
  const known = values.filter((value) => value != null);
  const medians = known.slice(LASTING_ROWS - 1).map((_, i) => {
    return known.slice(i, i + LASTING_ROWS).sort((a, b) => a - b)[LASTING_ROWS >> 1];
  });
  if (!known.length) return undefined;
  const [least, most] = extent(known);
  const lasting = extent([...medians, ...bandEdges]);
  const spare = least < most ? 0 : Math.abs(least) / 10 || 1;
  const [low, high] = lasting[0] < lasting[1] ? lasting : [least - spare, most + spare];
  const room = 0.3 * (high - low);
  const margin = 0.04 * (high - low);
  return [
    Math.min(Math.max(least, low - room), low) - margin,
    Math.max(Math.min(most, high + room), high) + margin,
  ];
}

export function statisticsFigure(scan, { local = false } = {}) {
  const { windows, baseline } = scan;
  if (!windows.row.length || !scan.series.row.length) return null;
  const time = timeline(scan.series, { local });
  const x = windows.row.map(time.at);
  const curve = (values, actual = values) =>
    line("", x, values, BOLD, { customdata: actual, hovertemplate: "%{customdata:,.5~r}<extra></extra>" });
  // The limits of D1 and D2 belong to the baseline in use, so they start where it does.
  const since = [time.at(scan.watching_from_row ?? time.first), time.at(time.last)];
  const limits = (chart, values) =>
    baseline?.charts.includes(chart)
      ? values.map((y) => line("limit", since, [y, y], LIMIT, { hoverinfo: "skip" }))
      : [];
  const scores = windows.score.map((score) => score && Math.max(score, LOWEST_SCORE_DRAWN));
  const [least, most] = extent([...scores, 0.5, 2]);
  const ticks = most < 50 ? { tickvals: [0.1, 0.3, 1, 3, 10, 30] } : {};
  const decades = { type: "log", range: [Math.log10(least / 1.2), Math.log10(most * 1.2)], ...ticks };
  const panels = [
    {
      title: "Alarm score (log scale)",
      traces: [curve(scores, windows.score)],
      yaxis: decades,
      shapes: (y) => [level(1, LIMIT, y)],
    },
    { title: "D1", traces: [curve(windows.d1), ...limits("d1", [baseline?.d1_limit])] },
    { title: "D2", traces: [curve(windows.d2), ...limits("d2", baseline?.d2_limits)] },
  ];
  return {
    title: "Statistics and their limits",
    note: "A score above 1 alarms. D1 counts the points whose depths in the window and the reference differ; D2 is high when the window lies further out.",
    ...stacked(panels, { scan, time, panelHeight: 126 }),
  };
}
