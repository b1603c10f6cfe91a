// A real server and a real browser for each test.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

export const BINARY = process.env.TIDEMARK_BINARY ?? "build/tidemark";
const PATIENCE = 30000;
const QUIET = "gpu quic background-networking component-update sync".split(" ").map((name) => `--disable-${name}`);

let browser;

before(async () => {
  const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  browser = await chromium.launch({ executablePath, args: QUIET });
});
after(() => browser.close());

/** The first match in what a process prints. */
export function printed(output, pattern) {
  let text = "";
  return new Promise((resolve, reject) => {
    output.on("data", (piece) => {
      const found = pattern.exec((text += piece));
      if (found) resolve(found[1]);
    });
    output.on("end", () => reject(new Error(`${pattern} is not in: ${text}`)));
  });
}

class Server {
  folder = mkdtempSync(join(tmpdir(), "tidemark-"));
  url = "http://127.0.0.1:0";

  constructor(options) {
    this.options = options;
  }

  /** A second start keeps the port. */
  async start() {
    this.process = spawn(BINARY, ["serve", "--listen", new URL(this.url).host, "--data", this.folder, ...this.options]);
    this.exit = once(this.process, "exit");
    this.url = await printed(this.process.stderr, /listening on (\S+)\s/);
  }

  async stop() {
    this.process.kill();
    assert.deepEqual(await this.exit, [0, null]);
  }

  async call(method, path, json) {
    const reply = await fetch(this.url + path, { method, body: JSON.stringify(json) });
    const text = await reply.text();
    assert.ok(reply.ok, text);
    return JSON.parse(text);
  }

  get = (path) => this.call("GET", path);
  define = (query) => this.call("POST", "/v1/queries", query);
  post = (events, source = "default", stream = "s") =>
    this.call("POST", `/v1/streams/${stream}/events?source=${source}`, events);
}

/** A tab that fails its test on a script error or a breach of the Content-Security-Policy. */
export async function openTab(t, settings = {}) {
  const context = await browser.newContext(settings);
  const page = await context.newPage();
  const faults = [];
  page.setDefaultTimeout(PATIENCE);
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on(
    "console",
    (message) => /Content.Security.Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  return page;
}

export async function setUp(t, options = [], settings = {}) {
  const server = new Server(options);
  await server.start();
  t.after(() => server.stop().finally(() => rmSync(server.folder, { recursive: true })));
  const page = await openTab(t, settings);
  return { server, page, visit: (address) => page.goto(`${server.url}/#${address}`) };
}

/** Waits until `read` gives the expected value. */
export async function becomes(read, expected) {
  for (const deadline = Date.now() + PATIENCE; ; await sleep(50)) {
    try {
      return assert.deepEqual(await read(), expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** The text of each cell in the body of the table within a locator. */
export const rowsOf = (scope) =>
  scope.locator("tbody tr").evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
export const see = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();

export async function openPanel(page, name) {
  await page.getByRole("tab", { name }).click();
  return page.getByRole("tabpanel", { name });
}

/** Counts the events of each `k` in the stream "s", by 10 seconds of `t`. */
export const counting = (changes = {}) => ({
  name: "q",
  stream: "s",
  time: { field: "t", unit: "s" },
  watermark: { delay: "0s" },
  key_by: ["k"],
  window: { type: "tumbling", size: "10s" },
  aggregates: { n: "count(*)" },
  ...changes,
});
