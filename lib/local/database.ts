// The files behind the embedded store: two ordered LMDB tables and their log, and how keys are laid out in them.
import { hash } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type Database, open, type RootDatabase } from "lmdb";
import { FORMAT_VERSION } from "../engine/store/format.ts";
import type { Key, Range } from "../engine/store/store.ts";

export interface Files {
  root: RootDatabase;
  /** Items as JSON. */
  items: Database<Buffer, Buffer>;
  /** `IndexEntry` as JSON. */
  index: Database<Buffer, Buffer>;
  /** Groups of lines, by number. It has a file of its own, so that a checkpoint does not hold it up. */
  log: RootDatabase<Buffer, number>;
}

class DataDirectoryError extends Error {
  override name = "DataDirectoryError";
}

/** LMDB's keys are shorter than DynamoDB's, so a long partition key stands as its hash. */
const partition = (pk: string): string => (pk.length > 200 ? `#${hash("sha256", pk)}` : `${pk.length}:${pk}`);

/** A key as one text, which sorts as DynamoDB does within a partition. */
export const placeOf = ({ pk, sk }: Key): string => partition(pk) + sk;

/** Several items can share a place in the index. */
export const indexPlaceOf = (index: Key, place: string): string =>
  `${placeOf(index)}\0${hash("md5", place, "base64url")}`;

/** The places of a range: from `low`, and short of `high`. All of them start with `prefix`. */
export interface Bounds {
  prefix: string;
  low: Buffer;
  high: Buffer;
}

/** `pastTo` is the least suffix that sorts after everything stored under the sort key `to`. */
export function boundsOf({ pk, from = "", to }: Range, pastTo: string): Bounds {
  const prefix = partition(pk);
  const high =
    to === undefined ? Buffer.concat([Buffer.from(prefix), Buffer.of(0xff)]) : Buffer.from(prefix + to + pastTo);
  return { prefix, low: Buffer.from(prefix + from), high };
}

/** LMDB keeps a slot for each process that reads, and frees it when that process dies, however it does. */
function otherProcess(root: RootDatabase): number | undefined {
  root.readerCheck();
  const pids = [...root.readerList().matchAll(/^\s*(\d+) /gm)].map(([, pid]) => Number(pid));
  return pids.find((pid) => pid !== process.pid);
}

const storeFile = (directory: string): string => join(directory, "store.lmdb");
const logFile = (directory: string): string => join(directory, "log.lmdb");

// Without overlapping syncs, a commit resolves only once it is on disk.
// LMDB's own batching of a turn's writes is not needed, and when a commit fails it ends the process.
const OPTIONS = { overlappingSync: false, eventTurnBatching: false };

export async function openFiles(directory: string): Promise<Files> {
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  const root = open({ path: storeFile(directory), ...OPTIONS });
  const table = (name: string): Files["items"] => root.openDB({ name, keyEncoding: "binary", encoding: "binary" });
  const meta = root.openDB<number, string>({ name: "meta", encoding: "json" });
  const format = meta.get("format");
  const pid = otherProcess(root);
  const problem = pid
    ? `is in use by process ${pid}. Stop it, or choose another with --data`
    : (format ?? FORMAT_VERSION) > FORMAT_VERSION &&
      `was written by a newer billhook (format ${format}). Upgrade to open it`;
  if (problem) {
    await root.close();
    throw new DataDirectoryError(`The data directory ${directory} ${problem}.`);
  }
  if (format !== FORMAT_VERSION) await meta.put("format", FORMAT_VERSION);
  const log = open<Buffer, number>({ path: logFile(directory), encoding: "binary", ...OPTIONS });
  return { root, items: table("items"), index: table("index"), log };
}

export async function closeFiles({ root, log }: Files): Promise<void> {
  await log.close();
  await root.close();
}

/** It refuses a store that another process is using. */
export async function removeStore(directory: string): Promise<void> {
  await closeFiles(await openFiles(directory));
  rmSync(logFile(directory));
  rmSync(storeFile(directory));
}
