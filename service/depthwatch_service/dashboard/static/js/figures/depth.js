// The DD-plot, the bagplot, depth contours and the curves of central regions.
import { number, percent } from "../base/format.js";
import {
  CROSS,
  DOT,
  RING,
  axes,
  cloud,
  columnOf,
  diagonal,
  line,
  markers,
  outline,
  pen,
  rowNumbers,
} from "./marks.js";

/** `sample` names what is compared with the reference: a window, or a second table. */
export function ddPlot({ inReference, inSample, fromSample, rows, sample }) {
  const groups = [
    ["reference", RING],
    [sample, { ...DOT, size: 6, opacity: 0.8 }, (i) => fromSample[i]],
  ];
  return {
    title: "DD-plot",
    note: `Points keep to the diagonal while the ${sample} is like the reference.`,
    data: [
      diagonal([0, ...inReference, ...inSample]),
      ...cloud(inReference, inSample, groups, rows && ((i) => rows[i])),
    ],
    layout: axes("depth in the reference", `depth in the ${sample}`),
  };
}

export function compareFigures(result) {
  const {
    depth_in_reference: inReference,
    depth_in_sample: inSample,
    from_sample: fromSample,
    rows,
  } = result;
  return [{ ...ddPlot({ inReference, inSample, fromSample, rows, sample: "sample" }), height: 440 }];
}

export function depthFigures(result) {
  const rowOf = rowNumbers(result);
  const byRow = {
    title: "Depth of each row",
    note: "Central rows are high, and outlying ones near 0.",
    data: cloud(
      result.depth.map((_, i) => rowOf(i)),
      result.depth,
      [["", DOT]],
      rowOf,
    ),
    layout: axes("row", `${result.kind} depth`),
  };
  return [bagplot(result), contours(result), byRow, ...regionCurves(result.curves)];
}

export function bagplot(result) {
  if (!result.bagplot) return null;
  const { bag, loop, fence, median } = result.bagplot;
  const [x, y] = [0, 1].map((j) => columnOf(result.points, j));
  const filled = { fill: "toself", fillcolor: "--accent-wash" };
  // The result flags the rows that the bag was made from, and those drawn may be another table's.
  const groups = [
    ["rows", { ...DOT, color: "--faint" }],
    ["outlier", CROSS, (i) => isOutside(fence, x[i], y[i])],
  ];
  return {
    title: "Bagplot",
    note: "The bag holds the deepest half of the rows, and the loop all but the outliers.",
    data: [
      ...cloud(x, y, groups, rowNumbers(result)),
      outline("loop", loop, { color: "--accent", width: 1, dash: "4px,4px" }, filled),
      outline("bag", bag, { color: "--accent", width: 2 }, filled),
      centreMark(median),
    ],
    layout: axes(...result.columns),
  };
}

/** A point is outside a convex polygon if it is to the left of one edge and to the right of another. */
function isOutside(polygon, x, y) {
  const sides = polygon.map(([ax, ay], k) => {
    const [bx, by] = polygon[(k + 1) % polygon.length];
    return (bx - ax) * (y - ay) - (by - ay) * (x - ax);
  });
  return sides.some((side) => side > 0) && sides.some((side) => side < 0);
}

const centreMark = ([x, y]) => markers("median", [x], [y], { color: "--ink", size: 11, symbol: "star" });

function contours(result) {
  if (!result.points || (result.bagplot && !result.contours.length)) return null;
  const [x, y] = [0, 1].map((j) => columnOf(result.points, j));
  const name = (contour) => `${percent(contour.share)}, depth ${number(contour.depth, 2)}`;
  return {
    title: result.contours.length ? "Depth contours" : "Rows",
    data: [
      ...cloud(x, y, [["rows", { ...DOT, color: "--faint" }]], rowNumbers(result)),
      ...result.contours.map((contour, i) => outline(name(contour), contour.vertices, pen(i))),
      ...(result.median ? [centreMark(result.median.location)] : []),
    ],
    layout: axes(...result.columns),
  };
}

function regionCurves(curves) {
  if (!curves) return [];
  const titles = { volume: "Scale curve", skewness: "Skewness curve", kurtosis: "Kurtosis curve" };
  return Object.entries(titles).map(([measure, title]) => ({
    title,
    data: [line("", curves.shares, curves[measure], pen(0))],
    layout: axes("share of the rows in the central region", measure),
  }));
}
