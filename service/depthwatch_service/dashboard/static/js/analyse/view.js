// Analyse a file: read it, ask what to do with it, and show the result.
import { toast } from "../base/dialog.js";
import { h, update } from "../base/dom.js";
import { button } from "../base/parts.js";
import { RESULTS } from "../figures/results.js";
import { ANALYSES } from "./catalogue.js";
import { entriesOf, fieldGrid, optionField } from "./fields.js";
import { analysisForm } from "./form.js";
import { showResult } from "./result.js";
import { dropZone, tablePreview, tableSize } from "./source.js";
import { loadOptions, save, upload } from "./upload.js";

export function analyseView(page, leaving) {
  const [status, preview, readingArea] = [h("summary"), h("div.stack.close"), h("div")];
  const source = h("details.card", { hidden: true }, status, h("div.stack", preview, readingArea));
  const [formArea, resultArea, problem] = [h("div.stack"), h("div.stack"), h("p.problem", { role: "alert" })];
  let [optionsOf, readingFields, job] = [null, [], null];
  page.append(h("h1", "Analyse a file"), dropZone(openFile, leaving), source, formArea, problem, resultArea);

  /** Starts a piece of work, and gives up the one before. */
  async function begin(work) {
    job?.abort();
    job = new AbortController();
    const signal = AbortSignal.any([job.signal, leaving]);
    problem.textContent = "";
    resultArea.replaceChildren();
    try {
      await work(signal);
    } catch (error) {
      if (signal.aborted) return;
      if (error.status === undefined) reportError(error);
      problem.textContent = error.message;
    }
  }

  function openFile(file) {
    begin(async (signal) => {
      optionsOf ??= await loadOptions();
      signal.throwIfAborted();
      readingFields = Object.entries(optionsOf("columns")).map(([name, schema]) => optionField(name, schema));
      const onsubmit = (event) => {
        event.preventDefault();
        begin((again) => read(file, again));
      };
      readingArea.replaceChildren(
        h("form.stack", { onsubmit }, fieldGrid(readingFields), h("div", h("button", "Read again"))),
      );
      await read(file, signal);
    });
  }

  async function read(file, signal) {
    const reading = entriesOf(readingFields);
    [source.hidden, source.open, status.textContent] = [false, false, "Reading…"];
    [preview, formArea].forEach((area) => area.replaceChildren());
    const table = await upload("columns", file, reading, { signal }).catch((error) => {
      if (!signal.aborted) [source.open, status.textContent] = [true, "Say how to read it"];
      throw error;
    });
    status.textContent = `${tableSize(table)}: see how it was read`;
    source.open = table.columns.some((column) => column.problem);
    update(preview, tablePreview(table));
    const run = (analysis, entries) =>
      begin((running) => analyse(analysis, entries, { file, reading, signal: running }));
    formArea.append(analysisForm(table, optionsOf, run));
  }

  async function analyse(analysis, entries, { file, reading, signal }) {
    const ask = (name, more, format) => upload(name, file, [...reading, ...more], { format, signal });
    const result = await ask(analysis, entries, "full");
    const stem = `${file.name.replace(/\.[^.]*$/, "")}-${analysis}`;
    const saveCsv = () =>
      ask(analysis, entries, "csv").then(
        (blob) => save(blob, `${stem}.csv`),
        (error) => toast(error.message),
      );
    const saveJson = () => save(new Blob([JSON.stringify(result)]), `${stem}.json`);
    const title = h("h2.result-title", { tabindex: -1 }, `${RESULTS[analysis].title}: ${file.name}`);
    resultArea.append(
      h("div.row.apart", title, h("div.row", button("Save CSV", saveCsv), button("Save JSON", saveJson))),
    );
    const addFigures = await showResult(resultArea, result, signal);
    signal.throwIfAborted();
    title.focus({ preventScroll: true });
    title.scrollIntoView();

    for (const [name, options, figuresOf] of ANALYSES[analysis].companions?.(result) ?? []) {
      const asked = Object.entries(options).map(([key, value]) => [
        key,
        typeof value === "string" ? value : JSON.stringify(value),
      ]);
      await addFigures(
        await ask(name, asked).then(figuresOf, (error) => [
          { title: "One figure is left out", note: error.message },
        ]),
      );
    }
  }
}
