// Shows an analysis's result, in the dashboard and in a report alike.
import { h } from "../base/dom.js";
import { count, plural } from "../base/format.js";
import { note, table, tiles } from "../base/parts.js";
import { Gallery } from "../charts/gallery.js";
import { RESULTS } from "../figures/results.js";

/** `result` is an answer in the `full` format. Returns a function that adds further figures. */
export async function showResult(parent, result, signal) {
  const { headline, figures } = RESULTS[result.analysis];
  const gallery = new Gallery(signal);
  const kept =
    result.kept_rows &&
    `The figures draw from ${plural(result.kept_rows.length, "row")}: an even selection, and outliers.`;
  const details = h("section.card.details.stack.close", h("h2", "Details"), result.text.map(block));
  parent.append(
    h(
      "div.stack",
      tiles([["Rows", count(result.input.rows)], ...headline(result)]),
      kept && note(kept),
      gallery.element,
      details,
    ),
  );
  await gallery.show(figures(result));
  return (more) => gallery.show([...figures(result), ...more]);
}

function block(part) {
  if (typeof part === "string") return part && h("p", part);
  return [table(part), part.more > 0 && note(`${plural(part.more, "more row")} in the JSON or CSV.`)];
}
