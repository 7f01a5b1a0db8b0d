// Keeps views current, and says when they are not. Views always read the API afresh: an event only
// tells them to do so now, so one that is missed costs a moment and nothing else.
import { moment } from "../base/format.js";
import { ApiError } from "./api.js";

const failures = new Map();
const wakers = new Set();
let heardAt = null;

/** Has every view read the API now. */
export const refreshNow = () => wakers.forEach((wake) => wake());

document.addEventListener("visibilitychange", refreshNow);

/** Runs `refresh` now and every `everyMs` until `signal` aborts; when woken, as soon as `restMs` allows. */
export async function keepFresh(refresh, { signal, everyMs = 2000, restMs = 250, evenHidden = false }) {
  signal.addEventListener("abort", () => failures.delete(refresh) && showFreshness());
  while (!signal.aborted) {
    const { promise: woken, resolve: wake } = Promise.withResolvers();
    wakers.add(wake);
    const started = performance.now();
    if (evenHidden || !document.hidden) await attempt(refresh, signal);
    // Resting as long as the work took leaves a slow browser or service half of its time.
    const rest = sleep(Math.min(Math.max(restMs, performance.now() - started), everyMs));
    await Promise.all([rest, Promise.race([woken, sleep(everyMs)])]);
    wakers.delete(wake);
  }
}

async function attempt(refresh, signal) {
  try {
    await refresh();
    heardAt = Date.now() / 1000;
    if (failures.delete(refresh)) refreshNow();
  } catch (error) {
    if (!(error instanceof ApiError)) reportError(error);
    if (!signal.aborted) failures.set(refresh, error);
  }
  if (!signal.aborted) showFreshness();
}

function showFreshness() {
  const [failure] = failures.values();
  const banner = document.getElementById("stale");
  const indicator = document.getElementById("connection");
  const since = heardAt ? `since ${moment(heardAt)}` : "yet";
  if (failure && banner.hidden) banner.textContent = `Not updated ${since}. ${failure.message} Retrying…`;
  banner.hidden = !failure;
  const state = failure ? "stale" : "live";
  if (indicator.dataset.state !== state) indicator.textContent = failure ? "Stale" : "Live";
  indicator.dataset.state = state;
}

const sleep = (ms) => new Promise((resume) => setTimeout(resume, ms));
