// A grid of figures that can be shown again with new data, and follows the theme and the page's width.
//
// A figure is { title, note, wide, height } with either plotly's `data` and `layout`, or `content` elements.
// `layout` may be a function of the width in pixels.
import { h, update } from "../base/dom.js";
import { dress } from "./dress.js";
import { loadPlotly } from "./plotly.js";

const USUAL_HEIGHT = 340;

export class Gallery {
  element = h("div.grid");
  #cards = [];
  #width = 0;
  #signal;

  constructor(signal) {
    this.#signal = signal;
    const redraw = () => Promise.all(this.#cards.map((card) => card.draw()));
    const observer = new ResizeObserver(([{ contentRect }]) => {
      if (this.#width && contentRect.width && contentRect.width !== this.#width)
        requestAnimationFrame(redraw);
      this.#width = contentRect.width;
    });
    observer.observe(this.element);
    addEventListener("themechange", redraw, { signal });
    signal?.addEventListener("abort", () => {
      observer.disconnect();
      this.show([]);
    });
  }

  /** Shows these figures, skipping any that is null or false. The grid must be in the page. */
  async show(figures) {
    const shown = this.#signal?.aborted ? [] : figures.filter(Boolean);
    while (this.#cards.length > shown.length) this.#cards.pop().remove();
    while (this.#cards.length < shown.length) this.#cards.push(new Card(this.element));
    const spans = wideOnes(shown);
    shown.forEach((figure, i) => this.#cards[i].set(figure, spans[i]));
    for (const card of [...this.#cards]) await card.draw();
  }
}

/** A narrow figure that would stand alone in its row takes the whole row. */
function wideOnes(figures) {
  let open = false;
  return figures.map((figure, i) => {
    const wide = figure.wide || (!open && (figures[i + 1]?.wide ?? i + 1 === figures.length));
    open = !wide && !open;
    return Boolean(wide);
  });
}

class Card {
  #caption = h("figcaption");
  #content = h("div");
  #chart = h("div.chart");
  #element = h("figure.card", this.#caption, this.#content, this.#chart);
  #figure = null;

  constructor(parent) {
    parent.append(this.#element);
  }

  set(figure, wide) {
    this.#figure = figure;
    this.#element.classList.toggle("wide", wide);
    this.#element.setAttribute("aria-label", figure.title);
    update(this.#caption, h("h2", figure.title), figure.note && h("p.muted.small", figure.note));
    update(this.#content, figure.content);
    this.#chart.hidden = !figure.data;
    this.#chart.style.height = `${figure.height ?? USUAL_HEIGHT}px`;
  }

  async draw() {
    if (!this.#figure.data) return;
    const plotly = await loadPlotly();
    const { clientWidth: width, clientHeight: height } = this.#chart;
    if (!width) return;
    const { data, layout } = this.#figure;
    const sized = { data, layout: typeof layout === "function" ? layout(width) : layout };
    await plotly.react(this.#chart, dress(sized, { width, height }));
  }

  remove() {
    window.Plotly?.purge(this.#chart);
    this.#element.remove();
  }
}
