// What an operator can do about an alarm or a stream.
import { field, select } from "../base/controls.js";
import { confirmAction, toast } from "../base/dialog.js";
import { h } from "../base/dom.js";
import { count } from "../base/format.js";
import { button } from "../base/parts.js";
import { alarmPath, call, streamPath } from "../service/api.js";
import { refreshNow } from "../service/live.js";

const MUTES = [
  ["30m", "30 minutes"],
  ["2h", "2 hours"],
  ["8h", "8 hours"],
  ["1d", "1 day"],
  ["7d", "7 days"],
];

const send = (method, path, body) => call(method, path, { body }).then(refreshNow);
const sendNow = (method, path) => () => send(method, path).catch((error) => toast(error.message));

export function acknowledgeButton(alarm) {
  return button(alarm.acknowledged ? "Edit note" : "Acknowledge", () => {
    const note = h("textarea", { rows: 3, maxlength: 2000 }, alarm.acknowledged?.note);
    confirmAction({
      title: "Acknowledge this alarm",
      content: field("Note (optional)", note, "The alarm stays open for as long as the change lasts."),
      confirm: "Acknowledge",
      act: () => send("POST", `${alarmPath(alarm.id)}/acknowledge`, { note: note.value || null }),
    });
  });
}

export function muteButton(stream) {
  const path = `${streamPath(stream.name)}/mute`;
  if (stream.muted_until) return button("Unmute", sendNow("DELETE", path));
  return button("Mute", () => {
    const duration = select(MUTES, "2h");
    confirmAction({
      title: `Mute ${stream.name}`,
      content: field("For", duration, "New alarms still show here, but no webhooks are sent for them."),
      confirm: "Mute",
      act: () => send("PUT", path, { duration: duration.value }),
    });
  });
}

export function acceptButton(stream) {
  const effect = `This resolves the open alarms of ${stream.name} and replaces its baseline with one learnt from ${count(stream.settings.reference_rows)} rows of the present state. Until it has that many, it raises no alarm about them.`;
  return button("Accept as new normal", () =>
    confirmAction({
      title: "Accept as the new normal?",
      content: h("p", effect),
      confirm: "Accept",
      act: () => send("POST", `${streamPath(stream.name)}/accept`),
    }),
  );
}

export const retryButton = (stream) =>
  button("Try again", sendNow("POST", `${streamPath(stream.name)}/retry`));

/** Silence is no state of the rows, so there is nothing in it to accept. */
export function alarmActions(alarm, stream) {
  const acceptable = alarm.status === "open" && alarm.change !== "silence";
  return h("div.row", acknowledgeButton(alarm), muteButton(stream), acceptable && acceptButton(stream));
}
