// Form fields for an analysis. Each is { element, entries() }, and gives entries only for what was set.
import { chips, field, select } from "../base/controls.js";
import { h } from "../base/dom.js";
import { capital } from "../base/format.js";
import { button } from "../base/parts.js";

/** A field for an option, from its JSON schema. */
export function optionField(name, schema) {
  const control = controlFor(schema);
  const value = () => (control.type === "file" ? control.files[0] : control.value.trim());
  return {
    element: field(capital(name.replaceAll("_", " ")), control, schema.description),
    entries: () => (value() ? [[name, value()]] : []),
  };
}

function controlFor(schema) {
  if (schema.format === "binary") return h("input", { type: "file" });
  const [form, ...otherForms] = (schema.anyOf ?? [schema]).filter(({ type }) => type !== "null");
  const choices =
    form.type === "boolean"
      ? [
          [true, "yes"],
          [false, "no"],
        ]
      : form.enum?.map((value) => [value, value]);
  if (!choices || otherForms.length) return h("input", { placeholder: String(schema.default ?? "") });
  const usual = choices.find(([value]) => value === schema.default);
  return select([["", usual?.[1] ?? "automatic"], ...choices.filter((choice) => choice !== usual)], "");
}

/** A picker of the table's columns, as the catalogue describes it. */
export function columnField({ option, label, among, many, usual }, table) {
  const names = among(table).map(({ name }) => name);
  if (!many) {
    const control = select(
      names.map((name) => [name, name]),
      usual(table)?.name,
    );
    return { element: field(label, control), entries: () => [[option, control.value]] };
  }
  const { element, chosen } = chips(label, names, []);
  const tickAll = (checked) => () =>
    element.querySelectorAll("input").forEach((box) => (box.checked = checked));
  const shortcuts = names.length > 6 && [button("Tick all", tickAll(true)), button("Clear", tickAll(false))];
  element.append(
    h("div.row.hint", h("span.muted.small", "With none ticked, all that suit are used."), shortcuts),
  );
  // As JSON, a name may hold commas and quotes.
  return { element, entries: () => (chosen().length ? [[option, JSON.stringify(chosen())]] : []) };
}

export const entriesOf = (fields) => fields.flatMap((one) => one.entries());
export const fieldGrid = (fields) =>
  h(
    "div.fields",
    fields.map(({ element }) => element),
  );
