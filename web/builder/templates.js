// Starting points for a query, fitted to the fields that its stream has.

/** @typedef {{timed: Members, key: string, number: string}} Choices */

const MINUTES = { type: "tumbling", size: "1m" };

/** @type {Record<string, (choices: Choices) => Members>} */
const TEMPLATES = {
  "Count per minute": ({ timed, key }) => ({ ...timed, key_by: [key], window: MINUTES, aggregates: { n: "count(*)" } }),
  "Moving percentiles": ({ timed, number }) => ({
    ...timed,
    window: { type: "sliding", size: "5m", slide: "10s" },
    aggregates: { p50: `approx_percentile(${number}, 0.5)`, p99: `approx_percentile(${number}, 0.99)` },
  }),
  "Top ten": ({ timed, key }) => ({
    ...timed,
    key_by: [key],
    window: MINUTES,
    aggregates: { n: "count(*)" },
    top: { n: 10, by: "n" },
  }),
  Sessions: ({ timed, key }) => ({
    ...timed,
    key_by: [key],
    window: { type: "session", gap: "30s" },
    aggregates: { events: "count(*)" },
  }),
  "Today so far": ({ timed, number }) => ({
    ...timed,
    window: { type: "cumulating", size: "1d", step: "1m" },
    aggregates: { total: `sum(${number})` },
  }),
  Alert: ({ timed, key }) => ({
    ...timed,
    key_by: [key],
    window: { type: "sliding", size: "1m", slide: "10s" },
    aggregates: { n: "count(*)" },
    having: "n > 100",
    emit: "changes",
  }),
  Filter: ({ timed, key, number }) => ({ time: timed.time, where: `${number} > 100`, select: { key, value: number } }),
};

export const TEMPLATE_NAMES = Object.keys(TEMPLATES);

/** All of a definition but its name and stream. @param {string} name @param {import("./fields.js").EventField[]} fields */
export function fromTemplate(name, fields) {
  const first = (/** @type {string} */ kind) => fields.find((field) => field.kind === kind)?.path;
  const time = fields.length > 0 ? first("time") : "ts";
  const timed = time ? { time: { field: time }, watermark: { delay: "5s" } } : { time: "processing" };
  return structuredClone(
    TEMPLATES[name]({ timed, key: first("text") ?? fields[0]?.path ?? "page", number: first("number") ?? "value" }),
  );
}
