// Panels stacked over one axis of time or rows, with the incidents shaded.
import { isDate, shorten } from "../base/format.js";
import { axis, dateText, markers } from "./marks.js";

const TITLE_PIXELS = 24;
const FRAME_PIXELS = 76;
const PIXELS_PER_CHARACTER = 8;

/**
 * The horizontal axis of a scan: `at(row)` places a row on it. It shows time if the timestamps never go
 * back, and rows otherwise. Times are UTC, as files' are read, or with `local` the browser's.
 */
export function timeline({ row, time }, { local }) {
  const [first, last] = [row[0], row.at(-1)];
  const inside = (number) => Math.min(Math.max(number, first), last);
  const timed = time.every((t, i) => isDate(t) && (!i || t >= time[i - 1])) && time.at(-1) > time[0];
  if (!timed) return { first, last, at: inside, axis: axis("row", { type: "linear", tickformat: ",d" }) };

  const offset = local ? -60 * new Date(time.at(-1) * 1000).getTimezoneOffset() : 0;
  function at(number) {
    // The rows are evenly spaced, though a long scan keeps only every so many.
    const place = ((inside(number) - first) / (last - first)) * (row.length - 1);
    const before = Math.min(Math.floor(place), row.length - 2);
    return dateText(time[before] + (place - before) * (time[before + 1] - time[before]), offset);
  }
  return { first, last, at, axis: axis(local ? "local time" : "time (UTC)", { type: "date" }) };
}

/** A panel is { title, traces, yaxis, shapes(yref) }. Legend entries come from the first panel to have them. */
export function stacked(panels, { scan, time, panelHeight }) {
  const slot = 1 / panels.length;
  const names = new Set();
  const layout = { shapes: [], margin: { l: 52, t: 34 }, hovermode: "x" };
  const data = panels.flatMap((panel, k) => {
    const yref = `y${k ? k + 1 : ""}`;
    const top = 1 - k * slot - (slot * TITLE_PIXELS) / panelHeight;
    const domain = [Math.max(0, 1 - (k + 1) * slot), top];
    layout[yref.replace("y", "yaxis")] = { domain, nticks: 4, fixedrange: true, ...panel.yaxis };
    layout.shapes.push(...shading(scan, time, `${yref} domain`), ...(panel.shapes?.(yref) ?? []));
    layout.xaxis = { ...time.axis, anchor: yref, range: [time.at(time.first), time.at(time.last)] };
    return panel.traces.map((trace) => {
      const showlegend = trace.showlegend && !names.has(trace.name);
      names.add(trace.name);
      return { ...trace, yaxis: yref, legendgroup: trace.name, showlegend };
    });
  });
  if (visibleAlarms(scan, time).length) {
    const swatch = { symbol: "square", size: 12, color: "--danger-wash", line: { color: "--danger", width: 1 } };
    data.push(markers("incident", [null], [null], swatch));
  }
  const titles = (width) =>
    panels.map((panel, k) => ({
      text: shorten(panel.title, Math.floor((width - 60) / PIXELS_PER_CHARACTER)),
      font: { color: "--ink", size: 12, weight: 600 },
      ...{ xref: "paper", x: 0, xanchor: "left", yref: `y${k ? k + 1 : ""} domain`, y: 1, yanchor: "bottom" },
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
  return scan.alarms.filter((alarm) => alarm.since_row <= time.last && (alarm.resolved_row ?? Infinity) >= time.first);
}

/** An incident is shaded from its estimated onset, with a line where the alarm opened. */
function shading(scan, time, yref) {
  const span = (from, to, style) => ({ yref, y0: 0, y1: 1, x0: time.at(from), x1: time.at(to), ...style });
  const wash = (fillcolor) => ({ type: "rect", fillcolor, line: { width: 0 }, layer: "below" });
  return visibleAlarms(scan, time).flatMap((alarm) => [
    span(alarm.since_row, alarm.resolved_row ?? time.last, wash("--danger-wash")),
    ...(alarm.row >= time.first && alarm.row <= time.last
      ? [span(alarm.row, alarm.row, { type: "line", line: { color: "--danger", width: 1 } })]
      : []),
  ]);
}
