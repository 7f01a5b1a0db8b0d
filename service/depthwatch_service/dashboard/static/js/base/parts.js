// Small pieces of page that several views share.
import { h } from "./dom.js";

export const card = (title, ...content) => h("section.card.stack.close", h("h2", title), content);
export const note = (text) => h("p.muted.small", text);
export const button = (text, onclick) => h("button", { type: "button", onclick }, text);

export const tileContent = (label, value) => [h("span.tile-label", label), h("span.tile-value", value)];
export const tiles = (pairs) =>
  h(
    "div.tiles",
    pairs.map((pair) => h("div.tile", tileContent(...pair))),
  );

/** Terms and their values, less those that have none. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.map(([term, value]) => value && [h("dt", term), h("dd", value)]),
  );

/** `numeric` says which columns hold numbers. A `listing` turns into cards on a phone. */
export function table({ title, header, rows, numeric = [], listing = false }) {
  const cell = (tag, content, j) =>
    h(numeric[j] ? `${tag}.numeric` : tag, { "data-label": listing && header[j] }, content);
  const head = h(
    "thead",
    h(
      "tr",
      header.map((heading, j) => cell("th", heading, j)),
    ),
  );
  const body = h(
    "tbody",
    rows.map((row) =>
      h(
        "tr",
        row.map((value, j) => cell("td", value, j)),
      ),
    ),
  );
  return h("div.scroll", h(listing ? "table.listing" : "table", title && h("caption", title), head, body));
}
