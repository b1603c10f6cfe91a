// Numbers, times and values as people read them. Times are in UTC, as the API gives them.

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** @type {Record<string, number>} */
const UNITS = { ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY, w: 7 * DAY, mo: 30 * DAY, y: 365 * DAY };
const WHOLE = new Intl.NumberFormat("en");
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const PERCENT = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 });

/** @param {number} number */
export const count = (number) => WHOLE.format(number);
/** @param {number} number */
export const compact = (number) => COMPACT.format(number);
/** @param {number} share */
export const percent = (share) => (share > 0 && share < 0.0001 ? "<0.01%" : PERCENT.format(share));
/** @param {number} number @param {string} one @param {string} many */
export const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(Math.floor(Math.log2(size || 1) / 10), 4);
  return `${Number((size / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** The milliseconds in a duration from the server; 0 for none. @param {unknown} text */
export function parseDuration(text) {
  const parts = [...String(text).matchAll(/([\d.]+)(ms|mo|[smhdwy])/g)];
  return parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * UNITS[unit], 0);
}

/** A rough length of time, in one unit. @param {number} millis */
export function duration(millis) {
  const unit = ["y", "d", "h", "m", "s"].find((name) => Math.abs(millis) >= UNITS[name]) ?? "ms";
  const amount = millis / UNITS[unit];
  return `${Number(amount.toFixed(Math.abs(amount) < 10 ? 1 : 0))}${unit}`;
}

/** NaN for none. @param {string | null | undefined} text */
export const parseTime = (text) => Date.parse(text ?? "");

/** @param {string | null} time */
export function ago(time) {
  const age = Date.now() - parseTime(time);
  return !time ? "never" : age < 2 * SECOND ? "just now" : `${duration(age)} ago`;
}

/** @param {number} millis */
export const date = (millis) => new Date(millis).toISOString().split("T")[0];

/** The time of day, with milliseconds unless they are 0. @param {number} millis */
export const clock = (millis) =>
  new Date(millis)
    .toISOString()
    .split("T")[1]
    .replace(/(\.000)?Z/, "");

/** With its date, unless that is the same as on `day`. @param {string | null} time @param {number} day */
export function moment(time, day = Date.now()) {
  const millis = parseTime(time);
  if (Number.isNaN(millis)) return time ?? "–";
  return date(millis) === date(day) ? clock(millis) : `${date(millis)} ${clock(millis)}`;
}

/** @param {OpenWindow["window"]} window */
export const interval = (window) =>
  window ? `${moment(window.start)} – ${moment(window.end, parseTime(window.start))}` : "–";

/** @param {string} text @param {number} most */
export const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** Any JSON value, short enough for a cell. @param {unknown} value */
export const valueText = (value) => shorten(typeof value === "string" ? value : JSON.stringify(value ?? null), 400);

/** As `valueText`, with a fraction cut to six digits but never to fewer than three decimals. @param {unknown} value */
export function roundedText(value) {
  if (typeof value !== "number" || Number.isInteger(value)) return valueText(value);
  return String(Number(Math.abs(value) < 1000 ? value.toPrecision(6) : value.toFixed(3)));
}

/** @param {Members} key */
export const keyText = (key) => Object.values(key).map(valueText).join(" · ");

/** The round times within a range, at most `most` of them. @param {number} from @param {number} to @param {number} most */
export function timeTicks(from, to, most) {
  const least = (to - from) / Math.max(most, 1);
  const steps = "1ms 10ms 100ms 500ms 1s 2s 5s 10s 15s 30s 1m 2m 5m 10m 15m 30m 1h 2h 3h 6h 12h".split(" ");
  const step = steps.map(parseDuration).find((length) => length >= least) ?? Math.ceil(least / DAY) * DAY;
  const ticks = [];
  for (let time = Math.ceil(from / step) * step; time <= to; time += step) ticks.push(time);
  return ticks;
}

/** @param {number} time */
export const tickText = (time) => (time % DAY === 0 ? date(time) : clock(time));
