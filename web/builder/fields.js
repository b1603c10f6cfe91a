// What a stream's events offer to a query.
import { find, streamPath } from "../app/api.js";

const MOST_FIELDS = 60;
const DEEPEST = 4;
const KEYWORDS =
  /^(and|or|not|in|between|like|is|null|true|false|case|when|then|else|end|as|filter|where|distinct|escape)$/i;

/** @typedef {{path: string, kind: "time" | "number" | "text", example: unknown}} EventField */

/** @param {string} name */
const quoted = (name) =>
  /^[A-Za-z_@]\w*$/.test(name) && !KEYWORDS.test(name) ? name : `\`${name.replaceAll("`", "``")}\``;

/** @param {string} name @param {unknown} value @returns {EventField["kind"]} */
function kindOf(name, value) {
  if (/^(ts|t|date|.*time|.*timestamp|.*_at|.*_ts)$/i.test(name) && Number(value) >= 1e8) return "time";
  if (typeof value === "string" && /^\d{4}-\d\d-\d\d[T ]\d\d:/.test(value)) return "time";
  return typeof value === "number" ? "number" : "text";
}

/** @param {Members[]} events @returns {EventField[]} */
export function fieldsOf(events) {
  /** @type {Map<string, EventField>} */
  const fields = new Map();
  /** @param {Members} object @param {string[]} parents */
  const visit = (object, parents) => {
    for (const [name, example] of Object.entries(object)) {
      const names = [...parents, quoted(name)];
      const path = names.join(".");
      // Raw JSON, which holds a large integer, is the only object without a prototype.
      if (example && Object.getPrototypeOf(example) === Object.prototype && names.length < DEEPEST)
        visit(example, names);
      else if (example !== null && !fields.has(path) && fields.size < MOST_FIELDS)
        fields.set(path, { path, kind: kindOf(name, example.rawJSON ?? example), example });
    }
  };
  for (const event of events) visit(event, []);
  return [...fields.values()];
}

/** None for a stream that does not exist yet. @param {unknown} stream @returns {Promise<Members[]>} */
export async function newestEvents(stream) {
  if (typeof stream !== "string" || !/^[a-z\d][\w.:-]{0,127}$/i.test(stream)) return [];
  return (await find(`${streamPath(stream)}/events?limit=50`))?.events ?? [];
}
