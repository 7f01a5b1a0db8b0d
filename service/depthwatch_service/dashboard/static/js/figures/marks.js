// The marks that figures are made of. Each kind differs in shape or dash as well as in colour.
import { count } from "../base/format.js";

const MOST_POINTS = 4000;
const CROWD = 1000;

export const DOT = { color: "--accent", size: 5, opacity: 0.55 };
export const RING = { color: "--faint", size: 5, symbol: "circle-open" };
export const CROSS = { color: "--danger", size: 7, symbol: "x" };
export const DIAMOND = { color: "--warning", size: 8, symbol: "diamond" };
export const LIMIT = { color: "--danger", width: 1.2, dash: "4px,4px" };
export const GUIDE = { color: "--faint", width: 1, dash: "2px,3px" };

const COLOURS = ["--accent", "--warning", "--good", "--violet", "--danger", "--muted"];
const DASHES = ["solid", "8px,4px", "2px,3px", "8px,3px,2px,3px", "14px,4px"];
export const pen = (i) => ({ color: COLOURS[i % COLOURS.length], dash: DASHES[i % DASHES.length], width: 2 });

export const indices = (values) => Array.from(values, (_, i) => i);
export const columnOf = (matrix, j) => matrix.map((row) => row[j]);
export const axis = (text, more) => ({ title: { text }, ...more });
export const axes = (x, y, more) => ({ xaxis: axis(x), yaxis: axis(y), ...more });

export function line(name, x, y, style, more) {
  return { type: "scatter", mode: "lines", name, x, y, line: style, showlegend: Boolean(name), ...more };
}

export function markers(name, x, y, marker, more) {
  return { type: "scatter", mode: "markers", name, x, y, marker, showlegend: Boolean(name), ...more };
}

/** Fills between two curves, leaving out the places where either is missing. */
export function band(name, x, lower, upper, more) {
  const known = indices(x).filter((i) => lower[i] != null && upper[i] != null);
  const back = known.toReversed();
  const around = [...known, ...back].map((i) => x[i]);
  const edge = [...known.map((i) => lower[i]), ...back.map((i) => upper[i])];
  const fill = { fill: "toself", fillcolor: "--accent-wash", hoverinfo: "skip" };
  return line(name, around, edge, { width: 0 }, { ...fill, ...more });
}

export function outline(name, vertices, style, more) {
  const closed = [...vertices, ...vertices.slice(0, 1)];
  return line(name, columnOf(closed, 0), columnOf(closed, 1), style, { hoverinfo: "skip", ...more });
}

export function level(y, style = LIMIT, yref = "y") {
  return { type: "line", xref: "paper", x0: 0, x1: 1, yref, y0: y, y1: y, line: style };
}

export function upright(x, style = LIMIT) {
  return { type: "line", yref: "paper", y0: 0, y1: 1, x0: x, x1: x, line: style };
}

/** At most `most` of the items, evenly spaced. */
export function thinned(items, most = MOST_POINTS) {
  if (items.length <= most) return items;
  return Array.from({ length: most }, (_, k) => items[Math.floor((k * items.length) / most)]);
}

/** A report of a long table holds only some of its rows, and lists which. */
export const rowNumbers = (result) => (i) => result.kept_rows?.[i] ?? i + 1;

/**
 * One trace for each [name, marker, test] group; a point joins the last group whose test it passes.
 * Groups are thinned apart, so that rare ones stay whole.
 */
export function cloud(x, y, groups, rowOf) {
  const members = groups.map(() => []);
  for (let i = 0; i < x.length; i++) {
    if (x[i] != null && y[i] != null)
      members[groups.findLastIndex(([, , test]) => !test || test(i))]?.push(i);
  }
  return groups.flatMap(([name, marker], g) => {
    const drawn = thinned(members[g]);
    const part = drawn.length < members[g].length ? " (thinned)" : "";
    const hover = { hovertext: rowOf && drawn.map((i) => `row ${count(rowOf(i))}`), hoverinfo: "x+y+text" };
    const sized = { ...marker, size: marker.size * (x.length > CROWD ? 0.7 : 1) };
    return drawn.length
      ? markers(
          name + part,
          drawn.map((i) => x[i]),
          drawn.map((i) => y[i]),
          sized,
          hover,
        )
      : [];
  });
}

export function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return [low, high];
}

export function diagonal(values) {
  const ends = extent(values);
  return line("", ends, ends, GUIDE, { hoverinfo: "skip" });
}

/** A time as plotly reads dates, which have no zone: `offset` seconds ahead of UTC. */
export const dateText = (seconds, offset = 0) =>
  new Date((seconds + offset) * 1000).toISOString().slice(0, -1);
