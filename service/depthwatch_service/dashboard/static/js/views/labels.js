// Links and badges. A badge has a word and a shape, so that colour is never the only sign.
import { h } from "../base/dom.js";
import { ago, moment } from "../base/format.js";

export const streamLink = (name) => `#/streams/${encodeURIComponent(name)}`;
export const alarmLink = (id) => `#/alarms/${encodeURIComponent(id)}`;

/** In order of urgency. */
export const STATES = {
  alarm: { word: "Alarm", sign: "▲", tone: "danger" },
  error: { word: "Error", sign: "✕", tone: "warning" },
  learning: { word: "Learning", sign: "◔", tone: "accent" },
  watching: { word: "Watching", sign: "●", tone: "good" },
};

function badge({ word, sign, tone = "plain" }) {
  return h(`span.badge.${tone}`, sign && h("span", { "aria-hidden": "true" }, sign), word);
}

export function streamBadges({ state, learning, open_alarms: open, muted_until: mutedUntil }) {
  const share = learning ? ` ${Math.floor((100 * learning.rows) / Math.max(learning.needed, 1))}%` : "";
  return h(
    "span.row",
    open > 0 && state !== "alarm" && badge(STATES.alarm),
    badge({ ...STATES[state], word: STATES[state].word + share }),
    mutedUntil && badge({ word: "Muted" }),
  );
}

export function alarmBadges({ status, acknowledged }) {
  const state = status === "open" ? { ...STATES.alarm, word: "Open" } : { word: "Resolved", sign: "✓" };
  return h("span.row", badge(state), acknowledged && badge({ word: "Acknowledged", tone: "accent" }));
}

export const when = (seconds) => h("span.unbroken", { title: seconds && moment(seconds) }, ago(seconds));
