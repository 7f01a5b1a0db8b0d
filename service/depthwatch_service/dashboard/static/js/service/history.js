// A stretch of a stream's rows, outliers and windows. Moving it on fetches only what is new.
import { list, streamPath } from "./api.js";

const LARGEST_PAGE = 10_000;

export class History {
  #name;
  #held = null;

  constructor(name) {
    this.#name = name;
  }

  /** Holds the rows from `first` to `last`, as far as they are stored. Says whether anything changed. */
  async cover(stream, first, last) {
    const wanted = { born: stream.created_at, first, last, judged: Math.min(last, stream.rows_processed) };
    const old = this.#held;
    if (old && Object.keys(wanted).every((key) => old[key] === wanted[key])) return false;
    const usable = old && old.born === wanted.born && old.first <= first;
    const read = async (log, query) => {
      const inside = (item) => item.row >= first && item.row <= last;
      const kept = usable ? old[log].filter(inside) : [];
      const after = kept.at(-1)?.row ?? first - 1;
      if (after >= last) return kept;
      const page = { ...query, after, limit: Math.min(last - after, LARGEST_PAGE) };
      const path = `${streamPath(this.#name)}/${log}`;
      return kept.concat((await list(path, page, (items) => items.at(-1).row >= last)).filter(inside));
    };
    const logs = [read("rows"), read("outliers"), read("windows", { scatter: false })];
    const [rows, outliers, windows] = await Promise.all(logs);
    this.#held = { ...wanted, rows, outliers, windows };
    return true;
  }

  /** Returns the stretch in the shape of a scan's result, which is what the figures draw. */
  asScan(stream, alarms) {
    const { rows, outliers, windows } = this.#held;
    const byField = (items, fields) =>
      Object.fromEntries(fields.map((name) => [name, items.map((item) => item[name])]));
    return {
      columns: stream.columns,
      baseline: stream.baseline,
      alarms,
      watching_from_row: stream.watching_from_row,
      outlier_rows: outliers.map((item) => item.row),
      series: byField(rows, ["row", "time", "values"]),
      windows: byField(windows, ["row", "score", "d1", "d2", "location", "spread"]),
    };
  }
}
