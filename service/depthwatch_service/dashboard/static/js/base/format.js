// Numbers, times and counts in words.

const NOTHING = "–";
const whole = new Intl.NumberFormat("en");
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const SPANS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
];
// Smaller timestamps count years or elapsed seconds; they are not dates early in 1970.
const LARGEST_COUNTER = 1e7;

export const count = (value) => (value == null ? NOTHING : whole.format(value));
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const percent = (share) => `${number(100 * share, 3)}%`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const moment = (seconds) => clock.format(seconds * 1000);
export const isDate = (seconds) => seconds != null && Math.abs(seconds) > LARGEST_COUNTER;
export const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

export function number(value, digits = 4) {
  if (!Number.isFinite(value)) return NOTHING;
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e15)) return value.toExponential(digits - 1);
  const kept = Math.max(digits, Math.ceil(Math.log10(size)));
  return (value + 0).toLocaleString("en", { maximumSignificantDigits: kept });
}

/** Writes `value` with enough digits to show differences as small as `gap`. */
export function resolving(value, gap) {
  const decimals = Math.max(1 - Math.floor(Math.log10(Math.abs(gap / 2))), 0);
  if (value == null || !(decimals <= 12) || Math.abs(value) >= 1e15) return number(value, 6);
  return value.toLocaleString("en", {
    signDisplay: "negative",
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
  });
}

export function ago(seconds) {
  if (seconds == null) return "never";
  const elapsed = Date.now() / 1000 - seconds;
  const [unit, length] = SPANS.find(([, span]) => elapsed >= span) ?? [];
  return elapsed < 5 ? "just now" : `${Math.floor(elapsed / length)} ${unit} ago`;
}
