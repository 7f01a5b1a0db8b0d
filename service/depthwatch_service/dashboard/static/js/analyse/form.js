// The form for a table that has been read: which analysis, on which columns, with which options.
import { h } from "../base/dom.js";
import { RESULTS } from "../figures/results.js";
import { ANALYSES } from "./catalogue.js";
import { columnField, entriesOf, fieldGrid, optionField } from "./fields.js";

/** `onRun(analysis, entries)` is awaited, with the button disabled. */
export function analysisForm(table, optionsOf, onRun) {
  const settings = h("div.stack");
  const submit = h("button.primary", "Analyse");
  let [chosen, fields] = [null, []];

  function choose(analysis) {
    const { columns, options: leading } = ANALYSES[analysis];
    const [schemas, reading] = [optionsOf(analysis), optionsOf("columns")];
    const placed = new Set([...columns.map(({ option }) => option), ...leading, ...Object.keys(reading)]);
    const fieldFor = (name) => optionField(name, schemas[name]);
    const first = [...columns.map((picker) => columnField(picker, table)), ...leading.map(fieldFor)];
    const further = Object.keys(schemas)
      .filter((name) => !placed.has(name))
      .map(fieldFor);
    [chosen, fields] = [analysis, [...first, ...further]];
    settings.replaceChildren(
      fieldGrid(first),
      h("details", h("summary", "More options"), fieldGrid(further)),
    );
  }

  async function onsubmit(event) {
    event.preventDefault();
    [submit.disabled, submit.textContent] = [true, "Working…"];
    await onRun(chosen, entriesOf(fields));
    [submit.disabled, submit.textContent] = [false, "Analyse"];
  }

  const choices = Object.entries(ANALYSES).map(([analysis, { summary }], i) =>
    h(
      "label.choice",
      h("input", {
        type: "radio",
        name: "analysis",
        value: analysis,
        checked: !i,
        onchange: () => choose(analysis),
      }),
      h("span", RESULTS[analysis].title),
      h("span.muted.small", summary),
    ),
  );
  choose(Object.keys(ANALYSES)[0]);
  const kinds = h("fieldset", h("legend", "Analysis"), h("div.choices", choices));
  return h("form.card.stack", { onsubmit }, kinds, settings, h("div", submit));
}
