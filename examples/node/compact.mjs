// A compactd client, following docs/protocol.md. Usage: node compact.mjs FILE THRESHOLD
import { createHash, randomUUID } from "node:crypto";
import { realpathSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { decode, encode } from "@msgpack/msgpack";
import { jetstream } from "@nats-io/jetstream";
import { connect, headers, RequestError, TimeoutError } from "@nats-io/transport-node";

/** @import { Msg, NatsConnection } from "@nats-io/transport-node" */
/** @typedef {{status: string, transcript?: Uint8Array, reason?: string, tokens_before: number, tokens_after: number}} Result */

/** @param {Uint8Array} bytes */
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** @param {string} what @returns {(cause: Error) => never} */
const failedTo = (what) => (cause) => {
  // The library reports "no responders" to a publish as JetStream being off.
  const why = cause.name === "JetStreamNotEnabled" ? "no worker has run here, or NATS has no leader" : cause.message;
  throw new Error(`cannot ${what}: ${why}`, { cause });
};

/**
 * Compacts one transcript. A `failed` or `over_threshold` result is returned, not thrown.
 * @param {NatsConnection} nc
 * @param {Uint8Array} transcript JSON text, left unparsed so that large integers survive
 * @param {number} threshold in tokens
 * @returns {Promise<Result>}
 */
export async function compact(nc, transcript, threshold, { tenant = "default", timeoutMs = 300_000 } = {}) {
  const job = randomUUID();
  const deadline = Date.now() + timeoutMs;
  let wake = () => {};
  const done = nc.subscribe(`compact.done.${tenant}.${job}`, { callback: () => wake() });
  try {
    await send(nc, tenant, job, encode({ version: 1, threshold, transcript })).catch(failedTo("queue the job"));
    while (Date.now() < deadline) {
      // Armed before the read, so that a wake-up during it counts.
      const woken = new Promise((resolve) => (wake = () => resolve(null)));
      const msg = await read(nc, "COMPACT_RESULT", `compact.result.${tenant}.${job}`);
      if (msg) {
        const result = /** @type {Result} */ (decode(await bodyOf(nc, tenant, msg)));
        return result.status === "failed" ? result : { transcript, ...result };
      }
      // The wake-up can be lost, so poll too.
      await Promise.race([woken, sleep(1000, null, { ref: false })]);
    }
    throw new Error(`no result for job ${job} after ${timeoutMs} ms; is a worker running?`);
  } finally {
    done.unsubscribe();
  }
}

/** @param {NatsConnection} nc @param {string} tenant @param {string} job @param {Uint8Array} body */
async function send(nc, tenant, job, body) {
  if (body.length > 132 * 2 ** 20) throw new Error("the event is larger than 132 MiB");
  const js = jetstream(nc);
  const room = (nc.info?.max_payload ?? 2 ** 20) - 8192; // headers count against max_payload
  const h = headers();
  h.set("Compactd-Accept-Encoding", "identity"); // Node 20 has no zstd
  h.set("Compactd-Omit-Unchanged", "true"); // the result need not store what the caller still has
  if (body.length > room) {
    const id = `${job}_${randomUUID().slice(0, 8)}`;
    const chunks = Math.ceil(body.length / room);
    for (let n = 0; n < chunks; n++) {
      await js.publish(`compact.blob.${tenant}.${id}.${n}`, body.subarray(n * room, (n + 1) * room));
    }
    h.set("Compactd-Size", String(body.length));
    h.set("Compactd-Blob", id);
    h.set("Compactd-Chunks", String(chunks));
    h.set("Compactd-Checksum", sha256(body));
    body = new Uint8Array();
  }
  await js.publish(`compact.request.live.${tenant}.${job}`, body, { headers: h });
}

/**
 * The stored message, or null if it cannot be had yet.
 * @param {NatsConnection} nc @param {string} stream @param {string} subject
 */
async function read(nc, stream, subject) {
  const msg = await nc.request(`$JS.API.DIRECT.GET.${stream}.${subject}`, "", { timeout: 5000 }).catch((err) => {
    // A reconnect or an election passes, and the job is still queued.
    if (err instanceof TimeoutError || (err instanceof RequestError && err.isNoResponders())) return null;
    throw err;
  });
  if (!msg || msg.headers?.code === 404) return null;
  if (msg.headers?.hasError) throw new Error(`cannot read ${subject}: ${msg.headers.status}`);
  return msg;
}

/** @param {NatsConnection} nc @param {string} tenant @param {Msg} msg */
async function bodyOf(nc, tenant, { headers: h, data }) {
  if (!h?.has("Compactd-Blob")) return data;
  const chunks = [];
  for (let n = 0; n < Number(h.get("Compactd-Chunks")); n++) {
    const subject = `compact.blob.${tenant}.${h.get("Compactd-Blob")}.${n}`;
    let chunk;
    // A replica can lag behind the result.
    for (let tries = 0; !(chunk = await read(nc, "COMPACT_BLOB", subject)); tries++) {
      if (tries === 5) throw new Error(`chunk ${subject} of the result is missing`);
      await sleep(100);
    }
    chunks.push(chunk.data);
  }
  const body = Buffer.concat(chunks);
  if (sha256(body) !== h.get("Compactd-Checksum")) throw new Error("the result's chunks do not match its checksum");
  return body;
}

/** @param {string[]} args */
async function main(args) {
  if (args.length !== 2 || !/^[1-9]\d*$/.test(args[1])) throw new Error("usage: node compact.mjs FILE THRESHOLD");
  const transcript = await readFile(args[0]).catch(failedTo(`read ${args[0]}`));
  const servers = process.env.NATS_URL || "nats://127.0.0.1:4222";
  const nc = await connect({ servers }).catch(failedTo("connect to NATS (check NATS_URL)"));
  const result = await compact(nc, transcript, Number(args[1])).finally(() => nc.close());
  if (result.transcript) process.stdout.write(result.transcript);
  console.error(`${result.status}: ${result.reason || `${result.tokens_before} -> ${result.tokens_after} tokens`}`);
  if (["failed", "over_threshold"].includes(result.status)) process.exitCode = 1;
}

if (process.argv[1] && realpathSync(process.argv[1]) === import.meta.filename) {
  await main(process.argv.slice(2)).catch((err) => {
    console.error(err.message);
    process.exitCode = 1;
  });
}
