// Correlation matrices as heat maps, side by side.
import { count, shorten } from "../base/format.js";
import { indices } from "./marks.js";

const MOST_COLUMNS = 30;
const MOST_WITH_NUMBERS = 8;
const GAP = 0.04;

export function correlationOf(scatter) {
  return scatter.map((row, i) => row.map((value, j) => value / Math.sqrt(scatter[i][i] * scatter[j][j])));
}

/** `matrices` are [label, matrix] pairs over `columns`, of which `names` are drawn. */
export function correlationFigure(title, columns, matrices, names = columns) {
  const drawn = names.slice(0, MOST_COLUMNS);
  if (drawn.length < 2) return null;
  const places = drawn.map((name) => columns.indexOf(name));
  const share = 1 / matrices.length;
  const suffix = (k) => (k ? k + 1 : "");
  const data = matrices.map(([, matrix], k) => ({
    type: "heatmap",
    xaxis: `x${suffix(k)}`,
    z: places.map((i) => places.map((j) => (Number.isFinite(matrix[i][j]) ? matrix[i][j] : null))),
    text: drawn.map((row) => drawn.map((column) => `${row} and ${column}`)),
    hovertemplate: "%{text}: %{z:.2f}<extra></extra>",
    texttemplate: drawn.length <= MOST_WITH_NUMBERS ? "%{z:.2f}" : undefined,
    textfont: { color: "--ink" },
    colorscale: [
      [0, "--negative"],
      [0.5, "--sunken"],
      [1, "--positive"],
    ],
    colorbar: { thickness: 8, outlinewidth: 0 },
    showscale: drawn.length > MOST_WITH_NUMBERS && !k,
    ...{ zmin: -1, zmax: 1, xgap: 2, ygap: 2 },
  }));

  function layout(width) {
    const ticktext = drawn.map((name) => shorten(name, width < 420 ? 11 : 16));
    const ticks = { tickvals: indices(drawn), ticktext, showgrid: false, fixedrange: true };
    const sides = matrices.map((_, k) => {
      const domain = [k * share + (k && GAP / 2), (k + 1) * share - (k + 1 < matrices.length && GAP / 2)];
      return [`xaxis${suffix(k)}`, { ...ticks, domain, autotickangles: [0, -45, -90] }];
    });
    const annotations = matrices.map(([text], k) => ({
      text,
      font: { color: "--ink", size: 12, weight: 600 },
      ...{ xref: `x${suffix(k)} domain`, x: 0.5, yref: "paper", y: 1, yanchor: "bottom", showarrow: false },
    }));
    return { ...Object.fromEntries(sides), yaxis: { ...ticks, autorange: "reversed" }, annotations };
  }

  const part =
    drawn.length < columns.length ? `, for ${drawn.length} of ${count(columns.length)} columns` : "";
  return { title, note: `Robust estimates${part}.`, data, layout };
}
