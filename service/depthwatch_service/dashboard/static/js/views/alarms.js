// The alarms of all streams, the latest first.
import { select } from "../base/controls.js";
import { h, update } from "../base/dom.js";
import { count } from "../base/format.js";
import { button, table } from "../base/parts.js";
import { list } from "../service/api.js";
import { keepFresh, refreshNow } from "../service/live.js";
import { alarmBadges, alarmLink, streamLink, when } from "./labels.js";

const PAGE_LENGTH = 50;
const LARGEST_PAGE = 1000;
const STATUSES = [
  ["all", "All"],
  ["open", "Open"],
  ["resolved", "Resolved"],
];

export function alarmsView(page, signal) {
  let length = PAGE_LENGTH;
  const status = select(STATUSES, "all", { "aria-label": "Status", onchange: refreshNow });
  const listing = h("section.card.stack.close");
  page.append(h("div.row.apart", h("h1", "Alarms"), status), listing);

  function showMore() {
    length += PAGE_LENGTH;
    refreshNow();
  }

  async function refresh() {
    const query = { status: status.value, order: "desc", limit: Math.min(length + 1, LARGEST_PAGE) };
    const alarms = await list("alarms", query, (items) => items.length > length);
    update(
      listing,
      alarms.length
        ? alarmTable(alarms.slice(0, length), { streams: true })
        : h("p.muted", "There are none."),
      alarms.length > length && h("div", button("Show earlier alarms", showMore)),
    );
  }
  keepFresh(refresh, { signal, everyMs: 10_000 });
}

export function alarmTable(alarms, { streams = false } = {}) {
  const columns = [
    ["What changed", (alarm) => h("a", { href: alarmLink(alarm.id) }, alarm.summary)],
    ["Status", alarmBadges],
    ...(streams
      ? [["Stream", (alarm) => h("a.name", { href: streamLink(alarm.stream) }, alarm.stream)]]
      : []),
    ["Kind", (alarm) => alarm.change],
    ["Row", (alarm) => count(alarm.row), true],
    ["Opened", (alarm) => when(alarm.opened_at), true],
  ];
  return table({
    listing: true,
    header: columns.map(([heading]) => heading),
    numeric: columns.map(([, , numeric]) => numeric),
    rows: alarms.map((alarm) => columns.map(([, cell]) => cell(alarm))),
  });
}
