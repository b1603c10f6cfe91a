// Beside the timeline: why the next window has not fired, and what another delay would do.
import { html } from "../app/dom.js";
import { duration, moment, parseDuration, percent } from "../app/format.js";
import { note } from "../app/parts.js";

/** @param {NonNullable<QueryStatus["lateness"]>} lateness */
function disorderWords({ p50, p99, max }) {
  const [half, most, worst] = [p50, p99, max].map(parseDuration);
  const typical =
    half > 0 ? `Half of the events are within ${duration(half)} of their place` : "Most events arrive in order";
  const bulk = most > 0 ? `${typical}, and 99% within ${duration(most)}.` : "99% of the events arrive in order.";
  return `${bulk} The worst was ${duration(worst)} behind.`;
}

/** @param {NonNullable<QueryStatus["lateness"]>} lateness @param {string} ownDelay */
function delayAdvice(lateness, ownDelay) {
  const { max, advice } = lateness;
  if (parseDuration(max) === 0) return html("p", {}, "Every event so far has arrived in order.");
  const worst = Math.max(...advice.map((choice) => choice.share_behind)) || 1;
  const row = (/** @type {(typeof advice)[0]} */ { delay, share_behind: share }) =>
    html(
      "tr",
      { class: parseDuration(delay) === parseDuration(ownDelay) && "current" },
      html("th", { scope: "row" }, delay),
      html("td", {}, html("progress", { value: share, max: worst, "aria-hidden": "true" })),
      html("td", {}, percent(share)),
    );
  return [
    html("p", {}, disorderWords(lateness)),
    html(
      "table",
      { class: "advice" },
      html("caption", {}, `The share that each delay would leave behind the watermark. It is now ${ownDelay}.`),
      html("tbody", {}, advice.map(row)),
    ),
  ];
}

/** @param {Query} query */
export const latenessAdvice = ({ status, watermark }) =>
  watermark && [
    html("h3", {}, "How far out of order"),
    status.lateness ? delayAdvice(status.lateness, watermark.delay) : note("This is measured once events arrive."),
  ];

/** The server's sentence, with its times written as the timeline writes them. @param {Query} query */
export function waitingFor({ status }) {
  const parts = (status.waiting_for ?? "Nothing.").split(/(\d{4}-\d\d-\d\dT[\d:.]+Z)/);
  const words = parts.map((part, place) =>
    place % 2 ? html("time", { datetime: part, title: part }, moment(part)) : part,
  );
  return [html("h3", {}, "What it is waiting for"), html("p", { class: "waiting" }, words)];
}
