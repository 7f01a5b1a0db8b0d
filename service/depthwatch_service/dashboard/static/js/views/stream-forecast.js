// A forecast of one of a stream's columns, on request.
import { field, select } from "../base/controls.js";
import { h, update } from "../base/dom.js";
import { count } from "../base/format.js";
import { card, note } from "../base/parts.js";
import { Gallery } from "../charts/gallery.js";
import { forecastFigures } from "../figures/forecast.js";
import { call } from "../service/api.js";

const HISTORY_ROWS = 2000;

/** `offer(columns)` keeps the choice of columns current. */
export function forecastPanel(name, signal) {
  const column = select([]);
  const horizon = h("input", { type: "number", min: 1, max: 10_000, value: 50, required: true });
  const submit = h("button.primary", "Forecast");
  const [problem, warnings] = [h("p.problem", { role: "alert" }), h("div")];
  const gallery = new Gallery(signal);

  async function onsubmit(event) {
    event.preventDefault();
    [submit.disabled, submit.textContent, problem.textContent] = [true, "Working…", ""];
    // A stream's rows need not be evenly spaced in time, so each is taken as one step.
    const body = {
      data: { stream: name, last: HISTORY_ROWS },
      y: [column.value],
      horizon: horizon.valueAsNumber,
      by_time: false,
    };
    try {
      const result = await call("POST", "forecast", { body, signal });
      update(warnings, result.warnings.map(note));
      await gallery.show(forecastFigures(result, { fromNow: true }));
      gallery.element.scrollIntoView({ block: "nearest" });
    } catch (error) {
      problem.textContent = error.message;
    }
    [submit.disabled, submit.textContent] = [false, "Forecast"];
  }

  const form = h(
    "form.row.inline-form",
    { onsubmit },
    field("Column", column),
    field("Rows ahead", horizon),
    submit,
  );
  const panel = card(
    "Forecast",
    note(`From the last ${count(HISTORY_ROWS)} rows at most.`),
    form,
    problem,
    warnings,
  );
  const element = h("div.stack", panel, gallery.element);
  function offer(columns) {
    element.hidden = !columns.length;
    update(
      column,
      columns.map((value) => h("option", { value }, value)),
    );
  }
  return { element, offer };
}
