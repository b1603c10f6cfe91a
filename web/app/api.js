// Requests to the server: the token, errors, exact numbers, and each request as a curl command.
import { askForToken, currentToken } from "./token.js";

export class ApiError extends Error {
  /** @param {number} status 0 without a reply @param {{detail?: string, pointer?: string, line?: number}} problem */
  constructor(status, problem) {
    super(problem.detail ?? `The server answered with the status ${status}.`);
    this.status = status;
    this.pointer = problem.pointer;
    this.line = problem.line;
  }

  /** Whether the same request may succeed later. */
  get passes() {
    return [0, 429, 502, 503, 504].includes(this.status);
  }
}

/** @param {unknown} error @param {number} status */
export const hasStatus = (error, status) => error instanceof ApiError && error.status === status;
/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

// Paths are relative, so that the dashboard also works under a proxy's prefix.
/** @param {string} name */
const segment = (name) => encodeURIComponent(name).replaceAll("%3A", ":");
/** @param {string} name */
export const queryPath = (name) => `v1/queries/${segment(name)}`;
/** @param {string} name */
export const streamPath = (name) => `v1/streams/${segment(name)}`;

/** @param {ApiRequest} request */
const bodyOf = (request) => (request.json === undefined ? request.body : JSON.stringify(request.json));

/** Gives a successful reply, asking for a token where one is needed. @param {ApiRequest} request @returns {Promise<Response>} */
export async function send(request) {
  const token = currentToken();
  const headers = { ...request.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const reply = await fetch(request.path, { method: request.method, headers, body: bodyOf(request) }).catch(
    unreachable,
  );
  if (reply.ok) return reply;
  const problem = await reply.json().catch(() => ({}));
  if (reply.status !== 401) throw new ApiError(reply.status, problem);
  if (token === currentToken()) await askForToken();
  return send(request);
}

/** @returns {never} */
function unreachable() {
  throw new ApiError(0, { detail: "The server cannot be reached." });
}

/** Integers beyond 2^53 keep their digits, as raw JSON. @param {string} text */
function parseExactly(text) {
  if (!/[:,[]\s*-?\d{16}/.test(text)) return JSON.parse(text);
  /** @type {(name: string, value: unknown, context?: {source: string}) => unknown} */
  const keepDigits = (_, value, context) =>
    context && Number.isInteger(value) && !Number.isSafeInteger(value)
      ? Reflect.get(JSON, "rawJSON")(context.source)
      : value;
  return JSON.parse(text, keepDigits);
}

/** @param {ApiRequest} request @returns {Promise<any>} */
export async function call(request) {
  const text = await (await send(request)).text().catch(unreachable);
  return text ? parseExactly(text) : null;
}

/** @param {string} path */
export const get = (path) => call({ path });

/** Null where there is no such thing. @param {string} path */
export const find = (path) => get(path).catch((error) => (hasStatus(error, 404) ? null : Promise.reject(error)));

/** @param {string} stream @param {string} source @param {boolean} hold @returns {ApiRequest} */
export function batchRequest(stream, source, hold = false) {
  const parameters = String(new URLSearchParams({ ...(source && { source }), ...(hold && { hold: "true" }) }));
  return { method: "POST", path: `${streamPath(stream)}/events${parameters && "?"}${parameters}` };
}

/** @param {string} text */
const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** The token stays out of it, since commands get pasted around. @param {ApiRequest} request */
export function curlCommand(request) {
  const body = bodyOf(request);
  const lines = [
    `curl ${request.method ? `-X ${request.method} ` : ""}${quote(new URL(request.path, location.href).href)}`,
    currentToken() && '-H "Authorization: Bearer $TIDEMARK_TOKEN"',
    ...Object.entries(request.headers ?? {}).map(([name, value]) => `-H ${quote(`${name}: ${value}`)}`),
    typeof body === "string" && `--data-raw ${quote(body)}`,
  ];
  return lines.filter(Boolean).join(" \\\n  ");
}
