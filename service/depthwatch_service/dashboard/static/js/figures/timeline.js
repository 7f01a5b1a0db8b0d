// Panels stacked over one axis of time or rows, with the incidents shaded.
import { isDate, shorten } from "../base/format.js";
import { axis, dateText, markers } from "./marks.js";

const TITLE_PIXELS = 30;
// A row this little late, as a share of the whole span, is drawn at the time of the row before it.
const JITTER_SHARE = 0.02;
const FRAME_PIXELS = 76;
const PIXELS_PER_CHARACTER = 8;

/**
 * The horizontal axis of a scan: `at(row)` places a row on it. It shows time if the timestamps are in
 * order, and rows otherwise. Times are UTC, as files' are read, or with `local` the browser's.
 */
export function timeline({ row, time: stamps }, { local }) {
  const [first, last] = [row[0], row.at(-1)];
  const inside = (number) => Math.min(Math.max(number, first), last);
  let latest = -Infinity;
  const time = stamps.map((stamp) => (latest = Math.max(latest, stamp)));
  const jitter = JITTER_SHARE * (latest - time[0]);
  const timed = stamps.every((stamp, i) => isDate(stamp) && time[i] - stamp < jitter);
  // Bounds on the automatic range, unlike a fixed range, let a zoom outlast new rows.
  const bounds = (minallowed, maxallowed) => ({ autorangeoptions: { minallowed, maxallowed } });
  if (!timed) {
    return {
      first,
      last,
      at: inside,
      axis: axis("row", { type: "linear", tickformat: ",d", ...bounds(first, last) }),
    };
  }

  const offset = local ? -60 * new Date(time.at(-1) * 1000).getTimezoneOffset() : 0;
  function at(number) {
    // A long scan keeps only some of the rows, so the others' times are interpolated.
    let [before, after] = [0, row.length - 1];
    while (after - before > 1) {
      const middle = (before + after) >> 1;
      [before, after] = row[middle] <= number ? [middle, after] : [before, middle];
    }
    const share = (inside(number) - row[before]) / (row[after] - row[before]);
    return dateText(time[before] + share * (time[after] - time[before]), offset);
  }
  const dates = { type: "date", ...bounds(1000 * (time[0] + offset), 1000 * (time.at(-1) + offset)) };
  return { first, last, at, axis: dates, note: local ? "Times are local." : "Times are UTC." };
}

/** A panel is { title, traces, yaxis, shapes(yref) }. Legend entries come from the first panel to have them. */
export function stacked(panels, { scan, time, panelHeight }) {
  const slot = 1 / panels.length;
  const names = new Set();
  const layout = { shapes: [], margin: { l: 56, t: 30 }, hovermode: "x" };
  const data = panels.flatMap((panel, k) => {
    const yref = `y${k ? k + 1 : ""}`;
    const top = 1 - k * slot - (slot * TITLE_PIXELS) / panelHeight;
    const domain = [Math.max(0, 1 - (k + 1) * slot), top];
    layout[yref.replace("y", "yaxis")] = { domain, nticks: 4, fixedrange: true, ...panel.yaxis };
    layout.shapes.push(...shading(scan, time, `${yref} domain`), ...(panel.shapes?.(yref) ?? []));
    layout.xaxis = { ...time.axis, anchor: yref };
    return panel.traces.map((trace) => {
      const showlegend = trace.showlegend && !names.has(trace.name);
      names.add(trace.name);
      return { ...trace, yaxis: yref, legendgroup: trace.name, showlegend };
    });
  });
  if (visibleAlarms(scan, time).length) {
    const swatch = {
      symbol: "square",
      size: 12,
      color: "--danger-wash",
      line: { color: "--danger", width: 1 },
    };
    data.push(markers("incident", [null], [null], swatch));
  }
  const titles = (width) =>
    panels.map((panel, k) => ({
      text: shorten(panel.title, Math.floor((width - 60) / PIXELS_PER_CHARACTER)),
      font: { color: "--ink", size: 12, weight: 600 },
      ...{ xref: "paper", x: 0, xanchor: "left", yref: `y${k ? k + 1 : ""} domain`, y: 1, yanchor: "bottom" },
      yshift: 3,
      showarrow: false,
    }));
  return {
    wide: true,
    height: FRAME_PIXELS + panels.length * panelHeight,
    data,
    // A zoom is kept through updates, but not from an axis of rows to one of time.
    layout: (width) => ({ ...layout, annotations: titles(width), uirevision: time.axis.type }),
  };
}

function visibleAlarms(scan, time) {
  return scan.alarms.filter(
    (alarm) => alarm.since_row <= time.last && (alarm.resolved_row ?? Infinity) >= time.first,
  );
}

/** Incidents are shaded from their estimated onsets, with lines where they opened: two paths, however many. */
function shading(scan, time, yref) {
  const x = (row) => String(time.at(row)).replace("T", "_");
  const alarms = visibleAlarms(scan, time);
  const spans = alarms.map((alarm) => `M${x(alarm.since_row)},0V1H${x(alarm.resolved_row ?? time.last)}V0Z`);
  const openings = alarms
    .filter(({ row }) => row >= time.first && row <= time.last)
    .map(({ row }) => `M${x(row)},0V1`);
  const shapes = [
    { path: spans.join(""), fillcolor: "--danger-wash", fillrule: "nonzero", line: { width: 0 } },
    { path: openings.join(""), layer: "above", line: { color: "--danger", width: 1 } },
  ];
  return shapes.filter(({ path }) => path).map((shape) => ({ type: "path", layer: "below", yref, ...shape }));
}
