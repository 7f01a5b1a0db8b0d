// Choosing a file, and seeing how it was read.
import { h } from "../base/dom.js";
import { count, plural } from "../base/format.js";
import { button, note, table } from "../base/parts.js";

/** A file may be dropped anywhere on the page. */
export function dropZone(onFile, signal) {
  const input = h("input", { type: "file", hidden: true, onchange: () => take(input.files[0]) });
  const title = h("h2", "Drop a table here");
  const hint = note("CSV, Excel, Parquet or JSON. It goes to this service, which does not keep it.");
  const choose = button("Choose a file", () => input.click());
  const zone = h("div.drop", title, hint, choose, input);

  function take(file) {
    if (!file) return;
    input.value = ""; // or choosing the same file again, once corrected, would be no change
    [title.textContent, choose.textContent, hint.hidden] = [file.name, "Choose another", true];
    zone.classList.add("filled");
    onFile(file);
  }

  function onDrag(event) {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop") take(event.dataTransfer.files[0]);
  }
  for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, onDrag, { signal });
  return zone;
}

export const tableSize = ({ rows, columns }) =>
  `${plural(rows, "row")} and ${plural(columns.length, "column")}`;

export function tablePreview({ columns, input }) {
  const rows = columns.map(({ name, kind, missing, examples, problem }) => [
    h("span.name", name),
    kind,
    count(missing),
    problem
      ? h("span.trouble", `Cannot be used: ${problem}`)
      : examples.map((value) => value ?? "(empty)").join(", "),
  ]);
  return [
    input.notes.map(note),
    table({
      header: ["Column", "Kind", "Missing", "First values"],
      numeric: [false, false, true],
      rows,
      listing: true,
    }),
  ];
}
