// Starts the dashboard: picks the view that the address names, and follows the alarms.
import { analyseView } from "./analyse/view.js";
import { toast } from "./base/dialog.js";
import { h } from "./base/dom.js";
import { startTheme } from "./base/theme.js";
import { get } from "./service/api.js";
import { followEvents } from "./service/events.js";
import { keepFresh, refreshNow } from "./service/live.js";
import { forgetToken, token } from "./service/token.js";
import { alarmView } from "./views/alarm.js";
import { alarmsView } from "./views/alarms.js";
import { alarmLink } from "./views/labels.js";
import { overview } from "./views/overview.js";
import { signInView } from "./views/sign-in.js";
import { streamView } from "./views/stream.js";

const MOST_ALARMS_COUNTED = 99;
// For each section: its name, its view, and the view of one of its items.
const SECTIONS = new Map([
  ["streams", ["Streams", overview, streamView]],
  ["alarms", ["Alarms", alarmsView, alarmView]],
  ["analyse", ["Analyse a file", analyseView]],
]);

const main = document.getElementById("view");
const signOut = document.getElementById("sign-out");
const counter = document.getElementById("open-alarms");
const connection = document.getElementById("connection");
let session = null;
let visit = null;
let heading = "";

function showTitle() {
  document.title = `${counter.hidden ? "" : `(${counter.textContent}) `}${heading} · depthwatch`;
}

function open(title, view, item) {
  visit?.abort();
  visit = new AbortController();
  heading = title;
  showTitle();
  const page = h("div.stack");
  main.replaceChildren(page);
  view(page, visit.signal, item);
}

function route() {
  const [, named, encoded] = location.hash.split("/");
  const section = SECTIONS.has(named) ? named : "streams";
  const [title, listView, itemView] = SECTIONS.get(section);
  for (const link of document.querySelectorAll("[data-section]")) {
    link.ariaCurrent = link.dataset.section === section ? "page" : null;
  }
  // Unlike decodeURIComponent, this does not throw on a mistyped address.
  const item = itemView && encoded && new URLSearchParams(`item=${encoded}`).get("item");
  open(item && section === "streams" ? item : title, item ? itemView : listView, item);
}

function navigate() {
  route();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

async function countOpenAlarms() {
  const { items, next } = await get("alarms", { status: "open", limit: MOST_ALARMS_COUNTED });
  counter.hidden = !items.length;
  counter.textContent = `${items.length}${next ? "+" : ""}`;
  showTitle();
}

function onMessage({ type, alarm }) {
  if (type === "alarm.opened" && !alarm.muted)
    toast(h("a", { href: alarmLink(alarm.id) }, `${alarm.stream}: ${alarm.summary}`));
  if (type !== "heartbeat") refreshNow();
}

function start() {
  session = new AbortController();
  const { signal } = session;
  [signOut.hidden, connection.hidden] = [!token(), false];
  addEventListener("hashchange", navigate, { signal });
  route();
  keepFresh(countOpenAlarms, { signal, everyMs: 10_000, evenHidden: true });
  followEvents({ onMessage, onLoss: refreshNow, signal });
}

function askForToken({ refused }) {
  if (session.signal.aborted) return;
  session.abort();
  forgetToken();
  signOut.hidden = counter.hidden = connection.hidden = true;
  open("Sign in", (page) => signInView(page, { refused, onToken: start }));
}

addEventListener("unauthorised", () => askForToken({ refused: Boolean(token()) }));
signOut.onclick = () => askForToken({ refused: false });
startTheme(document.getElementById("theme"));
start();
