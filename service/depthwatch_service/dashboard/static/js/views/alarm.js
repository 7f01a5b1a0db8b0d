// One alarm: what changed, in which columns, the rows around it, and what to do.
import { h, update } from "../base/dom.js";
import { capital, count, isDate, moment, number, resolving } from "../base/format.js";
import { card, facts, note, table } from "../base/parts.js";
import { Gallery } from "../charts/gallery.js";
import { columnsFigure } from "../figures/monitor.js";
import { alarmPath, get, streamPath } from "../service/api.js";
import { History } from "../service/history.js";
import { keepFresh } from "../service/live.js";
import { alarmActions } from "./actions.js";
import { alarmBadges, streamLink } from "./labels.js";
import { subjectFrame } from "./subject.js";

const COLUMNS_DRAWN = 3;
const ROWS_BEFORE = 500;
const ROWS_AFTER = 1000;
const MOST_ROWS = 10_000;

export function alarmView(page, signal, id) {
  const [summary, gallery] = [h("div.stack"), new Gallery(signal)];
  const load = subjectFrame(page, summary, gallery.element);
  let history = null;
  let drawnStatus = null;

  async function refresh() {
    const alarm = await load(get(alarmPath(id)));
    if (!alarm) return;
    const stream = await get(streamPath(alarm.stream));
    update(summary, heading(alarm, stream), h("div.grid", ranking(alarm), course(alarm, stream)));

    history ??= new History(alarm.stream);
    const last = Math.min(alarm.row + ROWS_AFTER, stream.rows_received);
    const moved = await history.cover(
      stream,
      Math.max(alarm.since_row - ROWS_BEFORE, last - MOST_ROWS, 1),
      last,
    );
    if (!moved && drawnStatus === alarm.status) return;
    const names = (
      alarm.columns.length ? alarm.columns.map(({ name }) => name) : (stream.columns ?? [])
    ).slice(0, COLUMNS_DRAWN);
    const figure = columnsFigure(history.asScan(stream, [alarm]), { names, local: true });
    await gallery.show([
      { note: "These rows are no longer stored.", ...figure, title: "The rows around it" },
    ]);
    drawnStatus = alarm.status;
  }
  keepFresh(refresh, { signal });
}

function heading(alarm, stream) {
  return h(
    "header.stack.close",
    h(
      "div.row",
      h("a", { href: streamLink(alarm.stream) }, alarm.stream),
      h("span.muted", `/ ${alarm.change} alarm`),
      alarmBadges(alarm),
    ),
    h("div.row.apart", h("h1", alarm.summary), alarmActions(alarm, stream)),
  );
}

function ranking({ columns }) {
  if (!columns.length) return card("Columns", note("This alarm is about no column in particular."));
  const highest = Math.max(...columns.map(({ score }) => score ?? 0)) || 1;
  const rows = columns.map(({ name, before, after, score }) => [
    h("span.name", name),
    ...[before, after].map((value) => resolving(value, after - before)),
    h("progress", {
      max: highest,
      value: Math.max(score ?? 0, 0),
      "aria-label": `Score ${number(score, 2)}`,
      title: `Score ${number(score, 2)}`,
    }),
  ]);
  return card(
    "Columns, most affected first",
    note(`${capital(columns[0].measure)} before and after the change.`),
    table({ header: ["Column", "Before", "After", "Effect"], numeric: [false, true, true], rows }),
  );
}

function course(alarm, stream) {
  const place = (row, time) => `row ${count(row)}${isDate(time) ? `, ${moment(time)}` : ""}`;
  const known = [
    ["Began near", place(alarm.since_row, alarm.since_time)],
    ["Opened", place(alarm.row, alarm.time ?? alarm.opened_at)],
    ["Charts that fired", alarm.charts.join(", ")],
    ["Acknowledged", alarm.acknowledged && moment(alarm.acknowledged.at)],
    ["Note", alarm.acknowledged?.note],
    ["Muted until", stream.muted_until && moment(stream.muted_until)],
    [
      "Resolved",
      alarm.status === "resolved" && place(alarm.resolved_row, alarm.resolved_time ?? alarm.resolved_at),
    ],
    ["Resolution", alarm.resolution],
  ];
  return card("Course", facts(known));
}
