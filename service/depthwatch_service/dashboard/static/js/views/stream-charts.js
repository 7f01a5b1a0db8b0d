// A stream's figures, with the controls that choose what they show.
import { chips, select } from "../base/controls.js";
import { h } from "../base/dom.js";
import { count } from "../base/format.js";
import { button } from "../base/parts.js";
import { Gallery } from "../charts/gallery.js";
import { correlationFigure, correlationOf } from "../figures/correlation.js";
import { ddPlot } from "../figures/depth.js";
import { COLUMNS_AT_ONCE, columnsFigure, notableColumns, statisticsFigure } from "../figures/monitor.js";
import { get, streamPath } from "../service/api.js";
import { History } from "../service/history.js";
import { refreshNow } from "../service/live.js";

const SPANS = [300, 1000, 3000, 10_000].map((rows) => [rows, `Last ${count(rows)} rows`]);

export class StreamCharts {
  #span = select(SPANS, 1000, { "aria-label": "Rows shown", onchange: refreshNow });
  #pause = button("Pause", () => this.#togglePause());
  #picker = h("details.card", { hidden: true });
  #picked = null;
  #offered = "";
  #pausedAt = null;
  #drawn = { overTime: null, latest: null };
  #stream = null;
  #alarms = [];
  #history;
  #overTime;
  #latest;

  constructor(name, signal) {
    this.#history = new History(name);
    [this.#overTime, this.#latest] = [new Gallery(signal), new Gallery(signal)];
    const controls = h("div.row", this.#span, this.#pause);
    this.element = h(
      "div.stack",
      { hidden: true },
      controls,
      this.#picker,
      this.#overTime.element,
      this.#latest.element,
    );
  }

  /** The columns on show: those picked, or else those that the alarms point to. */
  get names() {
    return this.#picked ?? notableColumns(this.#stream.columns ?? [], this.#alarms);
  }

  follow(stream, alarms) {
    if (this.#stream && this.#stream.created_at !== stream.created_at) this.#picked = null;
    [this.#stream, this.#alarms] = [stream, alarms];
    this.element.hidden = !stream.rows_received;
    this.#offerColumns();
  }

  async drawOverTime() {
    const [stream, alarms, names] = [this.#stream, this.#alarms, this.names];
    const last = this.#pausedAt ?? (stream.error ? stream.rows_received : stream.rows_processed);
    const moved = await this.#history.cover(stream, Math.max(last - Number(this.#span.value), 0) + 1, last);
    const look = JSON.stringify([
      names,
      stream.watching_from_row,
      alarms.map(({ id, status }) => id + status),
    ]);
    if (!moved && look === this.#drawn.overTime) return;
    this.#drawn.overTime = null;
    const scan = this.#history.asScan(stream, alarms);
    await this.#overTime.show([
      columnsFigure(scan, { names, local: true }),
      statisticsFigure(scan, { local: true }),
    ]);
    this.#drawn.overTime = look;
  }

  /** Draws the latest window against the reference. The service works for this, so it is asked less often. */
  async drawLatest() {
    const stream = this.#stream;
    if (!stream || (this.#pausedAt && this.#drawn.latest)) return;
    const look = JSON.stringify([this.names, stream.rows_processed, stream.watching_from_row]);
    if (look === this.#drawn.latest) return;
    const path = streamPath(stream.name);
    const [latest] = stream.baseline ? (await get(`${path}/windows`, { order: "desc", limit: 1 })).items : [];
    if (!latest || latest.row < stream.watching_from_row) return this.#latest.show([]);
    const matrices = [
      ["Reference", stream.baseline.correlation],
      ["Latest window", correlationOf(latest.scatter)],
    ];
    const shown = stream.columns.length > 2 * COLUMNS_AT_ONCE ? this.names : stream.columns;
    const correlation = correlationFigure("Correlation then and now", stream.columns, matrices, shown);
    if (!this.#drawn.latest)
      await this.#latest.show([{ title: "DD-plot", note: "Working it out…" }, correlation]);
    const depths = await get(`${path}/dd-plot`).then(ddFigure, (error) => ({
      title: "DD-plot",
      note: error.message,
    }));
    await this.#latest.show([depths, correlation]);
    this.#drawn.latest = depths.data ? look : "failed";
  }

  #togglePause() {
    this.#pausedAt = this.#pausedAt ? null : this.#stream.rows_processed;
    this.#pause.textContent = this.#pausedAt ? `Resume (paused at row ${count(this.#pausedAt)})` : "Pause";
    refreshNow();
  }

  #offerColumns() {
    const columns = this.#stream.columns ?? [];
    this.#picker.hidden = columns.length <= COLUMNS_AT_ONCE;
    const offer = JSON.stringify([columns, this.names]);
    if (this.#picked || offer === this.#offered) return;
    this.#offered = offer;
    const boxes = chips("Columns to draw", columns, this.names, () => {
      this.#picked = boxes.chosen();
      refreshNow();
    });
    this.#picker.replaceChildren(
      h("summary", `Choose among the ${count(columns.length)} columns`),
      boxes.element,
    );
  }
}

function ddFigure({ depth_in_reference: inReference, depth_in_window: inSample, from_window: fromSample }) {
  return ddPlot({ inReference, inSample, fromSample, sample: "window" });
}
