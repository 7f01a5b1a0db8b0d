// Calls to the public API. Addresses are relative, so the service may sit under a proxy's prefix.
import { capital } from "../base/format.js";
import { token, tokenBytes } from "./token.js";

const PATIENCE_MS = 15_000;

/** A refusal, or with status 0 no answer at all. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const streamPath = (name) => `streams/${encodeURIComponent(name)}`;
export const alarmPath = (id) => `alarms/${encodeURIComponent(id)}`;
export const get = (path, query) => call("GET", path, { query });

/** `body` is a form or a JSON value. Without a `signal`, the call gives up when the service is slow. */
export async function call(method, path, { query = {}, body, signal, as = "json" } = {}) {
  const headers = token() ? { Authorization: `Bearer ${tokenBytes()}` } : {};
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  let response;
  try {
    const options = { method, headers, body, signal: signal ?? AbortSignal.timeout(PATIENCE_MS) };
    response = await fetch(`v1/${path}?${search}`, options);
    if (response.ok) return await response[as]();
  } catch {
    throw new ApiError(0, "The service does not answer.");
  }
  if (response.status === 401) dispatchEvent(new Event("unauthorised"));
  const { detail } = await response.json().catch(() => ({}));
  const sentence = capital(detail ?? `the service answered with status ${response.status}`);
  throw new ApiError(response.status, /[.?]$/.test(sentence) ? sentence : `${sentence}.`);
}

/** Follows a list's pages to its end, or until `enough(items)`. */
export async function list(path, query = {}, enough = () => false) {
  let items = [];
  let after = query.after;
  do {
    const page = await get(path, { ...query, after });
    items = items.concat(page.items);
    after = page.next;
  } while (after != null && !enough(items));
  return items;
}
