import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { becomes, BINARY, counting, openPanel, openTab, press, printed, rowsOf, see, setUp } from "./harness.js";

const MARKUP = '<img src=x onerror="document.title=1">';

async function signIn(page, token) {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}

test("a token is asked for, kept through a reload, and left out of commands", async (t) => {
  const [token, readToken] = ["manage-0123456789abcdef", "read-0123456789abcdef"];
  const { page, visit } = await setUp(t, ["--token", token, "--read-token", readToken]);
  await visit("/new");
  await signIn(page, "wrong");
  await see(page, "does not know that token");
  await signIn(page, readToken);
  await press(page, "Create query");
  await see(page, "This token may only read");
  await press(page, "Sign out");
  await signIn(page, token);
  await press(page, "Create query");
  await see(page, "No events yet");
  await page.reload();
  await press(page, "Flush");
  assert.match(await page.locator("dialog pre").textContent(), /Bearer \$TIDEMARK_TOKEN/);
  assert.ok(!(await page.content()).includes(token));
});

test("markup in keys, names and events stays text, and large integers keep their digits", async (t) => {
  const { server, page, visit } = await setUp(t);
  await server.define(counting({ aggregates: { [MARKUP]: "max(id)" }, window: { type: "session", gap: "10s" } }));
  const event = (time) =>
    `{"t": ${time}, "k": ${JSON.stringify(MARKUP)}, ${JSON.stringify(MARKUP)}: 1, "id": 9007199254740993}`;
  for (const time of [50, 100, 1])
    await fetch(`${server.url}/v1/streams/s/events`, { method: "POST", body: event(time) });
  const checkPage = async () => {
    await see(page, "<img src=x onerror=");
    assert.equal(await page.locator("main img").count(), 0);
  };
  await visit("/queries/q");
  await becomes(async () => (await rowsOf(page.getByRole("tabpanel")))[0].slice(1, 3), [MARKUP, "9007199254740993"]);
  for (const name of ["Results", "Late events", "Open windows", "Definition"]) {
    await openPanel(page, name);
    await checkPage();
  }
  for (const [address, heading] of [
    ["/streams/s", "s"],
    ["/new", "New query"],
  ]) {
    await visit(address);
    await page.getByRole("heading", { name: heading, exact: true }).waitFor();
    await checkPage();
  }
  page.removeAllListeners("console"); // the breach that follows is meant
  await assert.rejects(
    page.evaluate((markup) => (document.body.innerHTML = markup), MARKUP),
    /TrustedHTML/,
  );
});

test("a page says when the server is away, and goes on when it is back", async (t) => {
  const { server, page, visit } = await setUp(t);
  await server.define(counting());
  await server.post([{ t: 1 }, { t: 11 }]);
  await visit("/queries/q");
  const rowCount = async () => (await rowsOf(page.getByRole("tabpanel"))).length;
  await becomes(rowCount, 1);
  await server.stop();
  await see(page, "Trying again");
  await server.start();
  await server.post({ t: 21 });
  await becomes(rowCount, 2);
  await becomes(() => page.locator("#connection").textContent(), "");
});

test("the keyboard's place outlasts a refresh, and the theme a reload", async (t) => {
  const { server, page, visit } = await setUp(t, [], { colorScheme: "dark" });
  await server.define(counting());
  await visit("/");
  await page.getByRole("link", { name: "q", exact: true }).focus();
  await server.post({ t: 1 });
  await see(page, "0%");
  await page.keyboard.press("Enter");
  await page.getByRole("tab", { name: "Results" }).focus();
  await page.keyboard.press("ArrowRight");
  await see(page, "Nothing has been late");

  const scheme = () => page.evaluate(() => getComputedStyle(document.documentElement).colorScheme);
  assert.equal(await scheme(), "dark");
  await press(page, "Light");
  await page.reload();
  await becomes(scheme, "light");
});

test("make demo's script opens on live queries that fit a phone, and leaves nothing behind", async (t) => {
  const scratch = mkdtempSync(join(tmpdir(), "tidemark-"));
  const env = { ...process.env, TMPDIR: scratch, BROWSER: "true", TIDEMARK_LISTEN: "127.0.0.1:0" };
  const demo = spawn("scripts/demo", [BINARY], { env, detached: true });
  t.after(async () => {
    process.kill(-demo.pid, "SIGINT");
    await once(demo, "close");
    assert.deepEqual(readdirSync(scratch), []);
    rmSync(scratch, { recursive: true });
  });
  const url = await printed(demo.stdout, /The demo is at (\S+)\s/);
  const page = await openTab(t, { viewport: { width: 360, height: 740 } });
  await page.goto(url);
  await page.getByRole("img", { name: /^Chart/ }).waitFor();
  const watermark = () => page.locator(".watermark text").textContent();
  const first = await watermark();
  await becomes(async () => (await watermark()) !== first, true);

  await page.getByLabel("Stall mobile").check();
  const lead = async () => parseFloat(await page.locator(".source.ahead .remark").last().textContent());
  await becomes(async () => (await lead()) > 6, true);
  const headings = {
    "/": "Overview",
    "/new": "New query",
    "/send": "Send events",
    "/streams/demo:clicks": "demo:clicks",
    "/queries/demo-sessions": "demo-sessions",
  };
  for (const [address, name] of Object.entries(headings)) {
    await page.goto(url.replace("/demo", address));
    await page.getByRole("heading", { name, exact: true }).waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, address);
  }
});

test("a link alone does not start the demo on a server that is in use", async (t) => {
  const { server, page, visit } = await setUp(t);
  await server.post({ t: 1 });
  await visit("/demo");
  await see(page, "This server is in use");
  assert.deepEqual(await server.get("/v1/queries"), { queries: [] });
});
