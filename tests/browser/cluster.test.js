import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { becomes, counting, press, printed, rowsOf, see, setUp } from "./harness.js";

test("in a cluster, queries and streams show their node, and can be edited", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "tidemark-"));
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const broker = spawn("nats-server", ["-js", "-sd", folder, "-a", "127.0.0.1", "-p", "-1"], { env });
  const address = await printed(broker.stderr, /client connections on (\S+)\s/);
  const options = ["--cluster", `nats://${address}`, "--node-name", "north", "--journals", "2", "--replicas", "1"];
  const { server, page, visit } = await setUp(t, options).finally(() =>
    t.after(async () => {
      broker.kill();
      await once(broker, "exit");
      rmSync(folder, { recursive: true });
    }),
  );
  await becomes(async () => (await fetch(`${server.url}/healthz`)).status, 200);
  await server.define(counting());
  await visit("/");
  await becomes(async () => (await rowsOf(page)).map((row) => row.at(-1)), ["north", "north"]);
  await visit("/queries/q/edit");
  assert.doesNotMatch(await page.getByLabel("JSON", { exact: true }).inputValue(), /owner|journal/);
  await page.getByLabel("Size").fill("20s");
  await press(page, "Replace query");
  await see(page, "20s windows by k, from s, on the node north");
});
