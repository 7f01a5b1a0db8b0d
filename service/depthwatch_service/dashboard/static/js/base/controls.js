// Labelled form controls.
import { h } from "./dom.js";

let fieldsMade = 0;

export function field(label, control, help) {
  control.id = `field-${++fieldsMade}`;
  if (help) control.setAttribute("aria-describedby", `${control.id}-help`);
  return h(
    "div.field",
    h("label", { for: control.id }, label),
    control,
    help && h("span.muted.small", { id: `${control.id}-help` }, help),
  );
}

/** `choices` are [value, label] pairs. */
export function select(choices, chosen, attributes = {}) {
  const option = ([value, label]) => h("option", { value: String(value), selected: value === chosen }, label);
  return h("select", attributes, choices.map(option));
}

/** A set of check boxes. `chosen()` gives the names that are ticked. */
export function chips(legend, names, ticked, onchange) {
  const boxes = names.map((name) => h("input", { type: "checkbox", checked: ticked.includes(name) }));
  const labels = names.map((name, j) => h("label.chip", boxes[j], name));
  const element = h("fieldset", { onchange }, h("legend", legend), h("div.chips", labels));
  return { element, chosen: () => names.filter((_, j) => boxes[j].checked) };
}
