import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";

const binary = process.env.COMPACTD_WORKER;
assert.ok(binary, "set COMPACTD_WORKER to the path of a built worker");

const session = join(import.meta.dirname, "../session.json");
const dir = mkdtempSync(join(tmpdir(), "compactd-node-"));
let worker, url;

before(async () => {
  // A bare environment keeps the caller's server and model settings away from the worker.
  worker = spawn(binary, ["--embedded", "--listen", "127.0.0.1:0", "--store", join(dir, "store")], {
    env: { PATH: process.env.PATH },
    stdio: ["ignore", "ignore", "pipe"],
  });
  url = await new Promise((resolve, reject) => {
    let log = "";
    setTimeout(() => reject(new Error(`the worker is not ready:\n${log}`)), 30_000).unref();
    worker.on("error", reject).on("close", () => reject(new Error(`the worker exited:\n${log}`)));
    createInterface(worker.stderr).on("line", (line) => {
      log += `${line}\n`;
      const ready = /worker ready.*? nats="?([^\s"]+)/.exec(line);
      if (ready) resolve(ready[1]);
    });
  });
});

after(async () => {
  if (worker?.pid && worker.kill("SIGKILL")) await once(worker, "close");
  rmSync(dir, { recursive: true, force: true });
});

function run(...args) {
  return spawnSync(process.execPath, [join(import.meta.dirname, "compact.mjs"), ...args], {
    env: { ...process.env, NATS_URL: url },
    encoding: "utf8",
    maxBuffer: Infinity,
    timeout: 60_000,
  });
}

function file(name, value) {
  writeFileSync(join(dir, name), JSON.stringify(value));
  return join(dir, name);
}

test("the example session fits in 5000 tokens", () => {
  const { status, stdout, stderr } = run(session, "5000");
  assert.equal(status, 0, stderr);
  assert.match(stderr, /^pruned: \d+ -> \d+ tokens\n$/);
  assert.ok(Number(/-> (\d+)/.exec(stderr)[1]) <= 5000, stderr);
  assert.equal(JSON.parse(stdout).model, JSON.parse(readFileSync(session, "utf8")).model);
  assert.match(stdout, /SKILL_PRUNED/);
});

test("several MB are chunked both ways", () => {
  // Under its threshold the transcript comes back whole, so both bodies exceed max_payload.
  const messages = Array.from({ length: 400 }, (_, i) => ({
    role: i % 2 ? "assistant" : "user",
    content: `naïve message ${i} `.repeat(700),
  }));
  const { status, stdout, stderr } = run(file("large.json", messages), "100000000");
  assert.equal(status, 0, stderr);
  assert.match(stderr, /^unchanged: /);
  assert.ok(stdout.length > 4 * 2 ** 20);
  assert.ok(stdout === JSON.stringify(messages), "the transcript changed on its way");
});

test("a bad transcript fails with the worker's reason", () => {
  const { status, stdout, stderr } = run(file("bad.json", { messages: 7 }), "5000");
  assert.deepEqual({ status, stdout }, { status: 1, stdout: "" });
  assert.match(stderr, /^failed: invalid_transcript: /);
});

test("bad arguments are explained", () => {
  assert.match(run(session, "many").stderr, /^usage: /);
  assert.match(run(join(dir, "absent.json"), "5000").stderr, /^cannot read .*absent\.json/);
});
