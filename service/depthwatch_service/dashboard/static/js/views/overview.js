// Every stream, the most urgent first, a page at a time.
import { select } from "../base/controls.js";
import { h, update } from "../base/dom.js";
import { count, number, plural } from "../base/format.js";
import { table, tileContent } from "../base/parts.js";
import { list } from "../service/api.js";
import { keepFresh } from "../service/live.js";
import { STATES, alarmLink, streamBadges, streamLink, when } from "./labels.js";
import { welcome } from "./welcome.js";

const PAGE_LENGTH = 50;
// A stream that is learning or has stopped can have an open alarm as well.
const isIn = (stream, state) =>
  !state || stream.state === state || (state === "alarm" && stream.open_alarms > 0);
const urgency = (stream) => Object.keys(STATES).findIndex((state) => isIn(stream, state));
const byName = new Intl.Collator("en", { numeric: true }).compare;
// Each order is a key to sort by, the lowest first.
const ORDERS = {
  "Most urgent": urgency,
  Name: () => 0,
  "Latest alarm": (stream) => -(stream.last_alarm?.opened_at ?? 0),
  "Highest rate": (stream) => -stream.rate,
  "Longest lag": (stream) => -stream.lag,
  "Longest silent": (stream) => stream.last_received_at ?? 0,
};

// Kept between visits, so that coming back from a stream finds the list as it was left.
const wanted = { text: "", state: null, order: "Most urgent", page: 0 };

export function overview(page, signal) {
  let streams = [];
  const search = h("input.search", {
    type: "search",
    value: wanted.text,
    placeholder: "Search streams",
    "aria-label": "Search streams",
    oninput: () => choose({ text: search.value }),
  });
  const orders = Object.keys(ORDERS).map((name) => [name, name]);
  const order = select(orders, wanted.order, {
    "aria-label": "Order",
    onchange: () => choose({ order: order.value }),
  });
  const [filters, listing, empty] = [
    h("div.tiles"),
    h("div.stack.close"),
    h("div", { hidden: true }, welcome()),
  ];
  const full = h(
    "div.stack",
    { hidden: true },
    h("h1", "Streams"),
    filters,
    h("section.card.stack.close", h("div.row", search, order), listing),
  );
  page.append(empty, full);

  function choose(change) {
    Object.assign(wanted, { page: 0 }, change);
    draw();
  }

  function filter(state) {
    const total = streams.filter((stream) => isIn(stream, state)).length;
    const attributes = {
      type: "button",
      "aria-pressed": String(wanted.state === state),
      onclick: () => choose({ state }),
    };
    const label = state ? `${STATES[state].sign} ${STATES[state].word}` : "All";
    return h(
      state === "alarm" && total ? "button.tile.danger" : "button.tile",
      attributes,
      tileContent(label, count(total)),
    );
  }

  function draw() {
    [empty.hidden, full.hidden] = [streams.length > 0, !streams.length];
    const [text, key] = [wanted.text.trim().toLowerCase(), ORDERS[wanted.order]];
    const found = streams
      .filter((stream) => stream.name.toLowerCase().includes(text) && isIn(stream, wanted.state))
      .sort((a, b) => key(a) - key(b) || byName(a.name, b.name));
    const lastPage = Math.max(Math.ceil(found.length / PAGE_LENGTH) - 1, 0);
    const current = Math.min(wanted.page, lastPage);
    const first = current * PAGE_LENGTH;
    const shown = found.slice(first, first + PAGE_LENGTH);
    const turn = (label, to) =>
      h(
        "button",
        { type: "button", disabled: to < 0 || to > lastPage, onclick: () => choose({ page: to }) },
        label,
      );
    const place = h(
      "span.muted",
      `${count(first + 1)} to ${count(first + shown.length)} of ${plural(found.length, "stream")}`,
    );
    update(filters, [null, ...Object.keys(STATES)].map(filter));
    update(
      listing,
      shown.length ? streamTable(shown) : h("p.muted", "No stream matches."),
      lastPage > 0 &&
        h("div.row.apart", place, h("div.row", turn("Previous", current - 1), turn("Next", current + 1))),
    );
  }

  async function refresh() {
    streams = await list("streams");
    draw();
  }
  keepFresh(refresh, { signal });
}

function streamTable(streams) {
  const lastAlarm = (alarm) =>
    alarm && [h("a", { href: alarmLink(alarm.id) }, alarm.change), ", ", when(alarm.opened_at)];
  return table({
    listing: true,
    header: ["Stream", "State", "Last alarm", "Rows/s", "Lag", "Rows", "Last row"],
    numeric: [false, false, false, true, true, true, true],
    rows: streams.map((stream) => [
      h("a.name", { href: streamLink(stream.name) }, stream.name),
      streamBadges(stream),
      lastAlarm(stream.last_alarm),
      number(stream.rate, 2),
      count(stream.lag),
      count(stream.rows_received),
      when(stream.last_received_at),
    ]),
  });
}
