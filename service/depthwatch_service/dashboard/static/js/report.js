// Starts a report: one page that holds its own result.
import { showResult } from "./analyse/result.js";
import { h } from "./base/dom.js";
import { RESULTS } from "./figures/results.js";

const { source, version, result } = JSON.parse(document.getElementById("result").textContent);
const title = `${RESULTS[result.analysis].title}: ${source}`;
const main = document.querySelector("main");

document.title = title;
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () =>
  dispatchEvent(new Event("themechange")),
);
main.append(h("header", h("p.muted.small", `A report by depthwatch ${version}`), h("h1", title)));
await showResult(main, result);
main.removeAttribute("aria-busy");
