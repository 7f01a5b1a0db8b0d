// One stream, live.
import { h, update } from "../base/dom.js";
import { card, note } from "../base/parts.js";
import { get, streamPath } from "../service/api.js";
import { keepFresh } from "../service/live.js";
import { alarmTable } from "./alarms.js";
import { StreamCharts } from "./stream-charts.js";
import { baselineCard, streamStatus } from "./stream-facts.js";
import { forecastPanel } from "./stream-forecast.js";
import { subjectFrame } from "./subject.js";

const ALARMS_FETCHED = 100;
const RESOLVED_LISTED = 10;

export function streamView(page, signal, name) {
  const [status, records] = [h("div.stack"), h("div.stack")];
  const charts = new StreamCharts(name, signal);
  const forecast = forecastPanel(name, signal);
  const load = subjectFrame(page, status, charts.element, records, forecast.element);
  const latestAlarms = (wanted) =>
    get(`${streamPath(name)}/alarms`, { status: wanted, order: "desc", limit: ALARMS_FETCHED });
  let latestWindowFollowed = null;

  async function refresh() {
    const stream = await load(get(streamPath(name)));
    if (!stream) return;
    const [{ items: open }, { items: ended }] = await Promise.all([
      latestAlarms("open"),
      latestAlarms("resolved"),
    ]);
    // One that ends between the two calls is in both answers.
    const resolved = ended.filter(({ id }) => !open.some((alarm) => alarm.id === id));
    const listed = [...open, ...resolved.slice(0, RESOLVED_LISTED)];
    charts.follow(stream, [...open, ...resolved]);
    update(status, streamStatus(stream, open));
    update(
      records,
      card("Latest alarms", listed.length ? alarmTable(listed) : note("There have been none.")),
      baselineCard(stream, charts.names),
    );
    forecast.offer(stream.columns ?? []);
    await charts.drawOverTime();
    latestWindowFollowed ??= keepFresh(() => charts.drawLatest(), { signal, everyMs: 6000, restMs: 2000 });
  }
  keepFresh(refresh, { signal });
}
