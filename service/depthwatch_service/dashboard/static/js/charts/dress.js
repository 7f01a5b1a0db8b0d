// Turns a figure into what plotly takes: the house style, the theme's colours, and text that stays text.

// plotly reads tags and entities in the values of these keys. Figures put users' text nowhere else.
const TEXT_KEYS = new Set(["text", "name", "hovertext", "ticktext"]);
const ESCAPES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "\n": "<br>" };

const AXIS = {
  gridcolor: "--grid",
  linecolor: "--edge",
  zeroline: false,
  automargin: true,
  ticklabelstandoff: 4,
  exponentformat: "SI",
  minexponent: 5,
  title: { standoff: 8, font: { size: 12 } },
};

// The buttons are listed because plotly's own set has one that uploads the chart to its makers.
const CONFIG = {
  modeBarButtons: [["resetScale2d", "toImage"]],
  toImageButtonOptions: { filename: "depthwatch", scale: 2 },
  displaylogo: false,
  displayNotifier: false,
  showTips: false,
  typesetMath: false,
};

export function dress({ data, layout }, { width, height }) {
  const style = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 11.5, color: "--muted" },
    paper_bgcolor: "--card",
    plot_bgcolor: "--card",
    margin: { l: 48, r: 10, t: 30, b: 36 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    hoverlabel: { bgcolor: "--card", bordercolor: "--edge", font: { color: "--ink" }, namelength: -1 },
    modebar: { bgcolor: "--card", color: "--faint", activecolor: "--accent" },
    hovermode: "closest",
    xaxis: AXIS,
    yaxis: AXIS,
  };
  // A finger that lands on a chart should scroll the page.
  const touch = matchMedia("(pointer: coarse)").matches;
  const frame = {
    width,
    height,
    dragmode: !touch && "zoom",
    uirevision: "kept",
    template: { layout: style },
  };
  const config = { ...CONFIG, displayModeBar: !touch && "hover" };
  return { ...prepared({ data, layout: { ...frame, ...layout } }, "", themeColours()), config };
}

function prepared(value, key, colourOf) {
  if (typeof value === "string") {
    if (TEXT_KEYS.has(key)) return value.replace(/[&<>\n]/g, (character) => ESCAPES[character]);
    return key.includes("color") && value.startsWith("--") ? colourOf(value) : value;
  }
  if (Array.isArray(value)) return value.map((item) => prepared(item, key, colourOf));
  if (value?.constructor !== Object) return value;
  const given = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(given.map(([name, item]) => [name, prepared(item, name, colourOf)]));
}

/** Only an element's computed style settles light-dark(). */
function themeColours() {
  const known = new Map();
  return (variable) => {
    if (!known.has(variable)) {
      const probe = document.head.appendChild(document.createElement("meta"));
      probe.style.color = `var(${variable})`;
      known.set(variable, getComputedStyle(probe).color);
      probe.remove();
    }
    return known.get(variable);
  };
}
