// A forecast's fan, and the tree behind it.
import { h } from "../base/dom.js";
import { count, number, percent, plural } from "../base/format.js";
import { CROSS, GUIDE, axes, band, dateText, indices, line, markers, pen, upright } from "./marks.js";

const MOST_SERIES = 12;
const HISTORY_PER_STEP_AHEAD = 8;
const LEAST_HISTORY = 100;

/** With `fromNow`, steps count from the last one observed. */
export function forecastFigures(result, { fromNow = false } = {}) {
  const undrawn = result.series.length - MOST_SERIES;
  return [
    ...result.series.slice(0, MOST_SERIES).flatMap((series) => [fan(result, series, fromNow), tree(series)]),
    undrawn > 0 && { title: "Further series", note: `${count(undrawn)} more are in the tables.`, wide: true },
  ];
}

function fan(result, series, fromNow) {
  const dated = Boolean(result.timestamps);
  const times = result.times && [...result.history_times, ...result.times];
  function at(step) {
    if (!times) return fromNow ? step - result.n_steps : step;
    const time = times[step - result.history_start];
    return dated ? dateText(time) : time;
  }
  const history = series.history.slice(-Math.max(LEAST_HISTORY, HISTORY_PER_STEP_AHEAD * result.horizon));
  const firstStep = result.n_steps - history.length + 1;
  // The fan opens from the last value, which also gives a single step something to fill.
  const ahead = [0, ...series.median].map((_, k) => at(result.n_steps + k));
  const opened = (values) => [history.at(-1), ...values];
  const { steps, observed } = series.cleaned;
  const cleaned = indices(steps).filter((i) => steps[i] >= firstStep);
  const bands = series.intervals.toReversed().map(({ level, lower, upper }, i) => {
    // The bands overlap, so the legend's swatches differ by their edges.
    return band(percent(level), ahead, opened(lower), opened(upper), {
      line: { ...pen(0), width: i ? 0.6 : 0 },
    });
  });
  const data = [
    line(
      "history",
      history.map((_, i) => at(firstStep + i)),
      history,
      { color: "--muted", width: 1.3 },
    ),
    ...bands,
    line("median", ahead, opened(series.median), pen(0)),
    ...(cleaned.length
      ? [
          markers(
            "set aside",
            cleaned.map((i) => at(steps[i])),
            cleaned.map((i) => observed[i]),
            CROSS,
          ),
        ]
      : []),
  ];
  const tested = series.backtest;
  const errors = tested && `${number(tested.forecast.mae, 3)}, against ${number(tested.naive.mae, 3)}`;
  const xTitle = dated ? "time (UTC)" : times ? "time" : fromNow ? "rows from now" : "step";
  return {
    title: `Forecast of ${series.name}`,
    note: tested && `In the backtest its mean error was ${errors} for the naive forecast.`,
    wide: true,
    data,
    layout: axes(xTitle, series.name, { shapes: [upright(ahead[0], GUIDE)] }),
  };
}

function tree({ name, tree: fitted }) {
  if (!fitted) return null;
  function branches(node) {
    if (!node.below) {
      const terms = node.terms.map(
        ({ coefficient: c, variable }) => ` ${c < 0 ? "−" : "+"} ${number(Math.abs(c))} × ${variable}`,
      );
      const facts = `${plural(node.n_cases, "case")}, noise SD ${number(node.noise_sd, 3)}`;
      return h(
        "div.leaf",
        h("code", `${fitted.target} = ${number(node.intercept)}`, terms),
        h("p.muted.small", facts),
      );
    }
    const side = (sign, child) =>
      h(
        "li",
        h("code.condition", `if ${node.variable} ${sign} ${number(node.threshold, 6)}`),
        branches(child),
      );
    return h("ul", side("<", node.below), side("≥", node.at_or_above));
  }
  return {
    title: `Tree for ${name}`,
    note: fitted.root.below
      ? "Each leaf is a linear autoregression."
      : "No split was worth making, so one autoregression holds throughout.",
    wide: true,
    content: [
      h("div.tree", branches(fitted.root)),
      fitted.definitions.map((text) => h("p.muted.small", `where ${text}`)),
    ],
  };
}
