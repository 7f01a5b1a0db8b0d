// A stream in words and numbers: its state, its open alarms, and its baseline or progress towards one.
import { h } from "../base/dom.js";
import { count, moment, number, percent, plural, resolving } from "../base/format.js";
import { card, facts, note, table, tiles } from "../base/parts.js";
import { acceptButton, acknowledgeButton, muteButton, retryButton } from "./actions.js";
import { alarmLink, streamBadges, when } from "./labels.js";

const MOST_OPEN_SHOWN = 3;

export function streamStatus(stream, open) {
  const numbers = [
    ["Rows", count(stream.rows_received)],
    ["Rows a second", number(stream.rate, 3)],
    ["Lag in rows", count(stream.lag)],
    ["Outliers", count(stream.counts?.outliers)],
    ["Missing cells", count(stream.counts?.missing_cells)],
    ["Last row", when(stream.last_received_at)],
  ];
  const muted = stream.muted_until && h("span.muted.small", `until ${moment(stream.muted_until)}`);
  return [
    h(
      "header.row.apart",
      h("div.row", h("h1", stream.name), streamBadges(stream), muted),
      muteButton(stream),
    ),
    h(
      "div.stack",
      open.slice(0, MOST_OPEN_SHOWN).map((alarm) => openAlarm(alarm, stream)),
      stream.open_alarms > MOST_OPEN_SHOWN &&
        note(`${count(stream.open_alarms)} alarms are open. The list is below.`),
      stream.error && stopped(stream),
      stream.learning && learning(stream.learning),
    ),
    tiles(numbers),
  ];
}

function openAlarm(alarm, stream) {
  const seen =
    alarm.acknowledged && ` Acknowledged${alarm.acknowledged.note ? `: ${alarm.acknowledged.note}` : "."}`;
  return h(
    "section.card.open-alarm.row.apart",
    { "aria-label": "Open alarm" },
    h(
      "div",
      h("h2", alarm.summary),
      h(
        "p.muted.small",
        "Opened ",
        when(alarm.opened_at),
        `; it began near row ${count(alarm.since_row)}.`,
        seen,
        " ",
        h("a", { href: alarmLink(alarm.id) }, "Details"),
      ),
    ),
    h("div.row", acknowledgeButton(alarm), alarm.change !== "silence" && acceptButton(stream)),
  );
}

function stopped(stream) {
  return card(
    "This stream has stopped",
    h("p.problem", stream.error),
    h("div.row", retryButton(stream), acceptButton(stream)),
  );
}

function learning({ rows, needed, fitting }) {
  return card(
    "Learning what is normal",
    h("progress", { max: needed, value: rows, "aria-label": "Reference rows received" }),
    h(
      "p.muted",
      fitting
        ? "The reference is complete, and the baseline is being fitted."
        : `${count(rows)} of ${plural(needed, "row")} have arrived.`,
    ),
  );
}

export function baselineCard({ baseline, settings }, names) {
  if (!baseline) return null;
  const traits = ["constant", "discrete", "collinear", "wandering", "empty"];
  const rows = names.map((name) => {
    const j = baseline.empty.includes(name) ? -1 : baseline.columns.indexOf(name);
    const kinds = traits.filter((trait) => baseline[trait].includes(name)).join(", ");
    return [
      h("span.name", name, kinds && h("span.muted", ` (${kinds})`)),
      resolving(baseline.centre[j], baseline.spread[j]),
      number(baseline.spread[j], 3),
    ];
  });
  const known = [
    [
      "Reference",
      `${plural(baseline.reference_rows, "row")}, ${percent(baseline.outlier_share)} of them outliers`,
    ],
    ["False alarms", `at most one expected in ${plural(baseline.false_alarm_every, "row")}`],
    ["Window", `${plural(settings.window, "row")}, every ${count(settings.step)}`],
    [
      "Dependence",
      baseline.order
        ? `on the last ${baseline.order === 1 ? "row" : plural(baseline.order, "row")}`
        : "none found",
    ],
    ["Regimes", baseline.regimes.length > 1 && baseline.regimes.join(", ")],
  ];
  return card(
    "Baseline",
    h(
      "div.grid",
      h("div.stack.close", facts(known), baseline.notes.map(note)),
      table({ header: ["Column", "Centre", "Spread"], numeric: [false, true, true], rows }),
    ),
  );
}
