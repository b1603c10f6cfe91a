// A query in a few words.
import { duration, parseTime, percent, plural } from "../app/format.js";
import { badge } from "../app/parts.js";

/** @param {Members | undefined} window */
function windowWords(window) {
  switch (window?.type) {
    case "tumbling":
      return `${window.size} windows`;
    case "sliding":
      return `${window.size} windows every ${window.slide}`;
    case "cumulating":
      return `${window.size} so far, every ${window.step}`;
    case "session":
      return `Sessions with a gap of ${window.gap_by ?? window.gap}`;
    case "count":
      return `Windows of ${plural(window.size, "event")}`;
    case "global":
      return "One endless window";
    default:
      return "Each event";
  }
}

/** @param {Query} query @returns {string[]} */
export const streamsOf = (query) => [query.stream, query.join?.stream ?? []].flat();

/** @param {Query} query */
export function shapeWords({ window, join, key_by: keys }) {
  if (join && !window) return join.type === "anti" ? "Each event without a match" : "Each joined pair";
  return windowWords(window) + (keys?.length ? ` by ${keys.join(", ")}` : "");
}

/** @param {Query} query */
export const summary = (query) => `${shapeWords(query)}, from ${streamsOf(query).join(", ")}`;

/** What GET adds is no part of the definition. @param {Query} query @returns {Members} */
export const definitionOf = (query) =>
  Object.fromEntries(
    Object.entries(query).filter(([name]) => !["status", "generation", "owner", "journal"].includes(name)),
  );

/** JSON with each short member on one line. @param {Members} definition */
export function definitionText(definition) {
  const members = Object.entries(definition).map(([name, value]) => {
    const tall = JSON.stringify(value ?? null, null, 2);
    const flat = tall.replace(/(,?)\n */g, (_, comma) => comma && ", ");
    return `  ${JSON.stringify(name)}: ${flat.length < 56 ? flat : tall.replaceAll("\n", "\n  ")}`;
  });
  return `{\n${members.join(",\n")}\n}`;
}

/** @param {QueryStatus} status */
export const stateBadge = ({ state }) =>
  ({ running: badge("Running", "good"), catching_up: badge("Catching up", "warn"), paused: badge("Paused", "bad") })[
    state
  ];

/** The others have the server's clock as their watermark, which decides nothing. @param {Query} query */
export const waitsForTime = ({ watermark, window, join }) =>
  Boolean(watermark || join || (window && !["count", "global"].includes(window.type)));

/** How far the watermark is behind this browser's clock. @param {Query} query */
export function lag(query) {
  const behind = Date.now() - parseTime(query.status.watermark);
  return Number.isNaN(behind) || !waitsForTime(query) ? "–" : duration(Math.max(behind, 0));
}

/** @param {QueryStatus} status */
export const lateShare = ({ late, events }) => (events ? percent(late / events) : "–");
