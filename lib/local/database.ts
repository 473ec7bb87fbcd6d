// The files behind the embedded store: two ordered LMDB tables, and how keys are laid out in them.
import { hash } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type Database, open, type RootDatabase } from "lmdb";
import { FORMAT_VERSION } from "../engine/store/format.ts";
import type { Key, Range } from "../engine/store/store.ts";

export interface Files {
  root: RootDatabase;
  /** Items as JSON. */
  items: Database<string, Buffer>;
  /** `IndexEntry` as JSON. */
  index: Database<string, Buffer>;
}

class DataDirectoryError extends Error {
  override name = "DataDirectoryError";
}

/** LMDB's keys are shorter than DynamoDB's, so a long partition key stands as its hash. */
const partition = (pk: string): string => (pk.length > 200 ? `#${hash("sha256", pk)}` : `${pk.length}:${pk}`);

/** A key as one text, which sorts as DynamoDB does within a partition. */
export const placeOf = ({ pk, sk }: Key): string => partition(pk) + sk;

/** Several items can share a place in the index. */
export const indexPlaceOf = (index: Key, place: string): Buffer =>
  Buffer.from(`${placeOf(index)}\0${hash("md5", place, "base64url")}`);

/** `pastTo` is the least suffix that sorts after everything stored under the sort key `to`. */
export function scan<Row>(
  table: Files["items"],
  { pk, from = "", to, descending, limit }: Range,
  pastTo: string,
): Row[] {
  const low = Buffer.from(partition(pk) + from);
  const high =
    to === undefined
      ? Buffer.concat([Buffer.from(partition(pk)), Buffer.of(0xff)])
      : Buffer.from(partition(pk) + to + pastTo);
  const bounds = descending
    ? { start: high, end: low, reverse: true, exclusiveStart: true, inclusiveEnd: true }
    : { start: low, end: high };
  return Array.from(table.getRange({ ...bounds, limit }), ({ value }) => JSON.parse(value));
}

/** LMDB keeps a slot for each process that reads, and frees it when that process dies, however it does. */
function otherProcess(root: RootDatabase): number | undefined {
  root.readerCheck();
  const pids = [...root.readerList().matchAll(/^\s*(\d+) /gm)].map(([, pid]) => Number(pid));
  return pids.find((pid) => pid !== process.pid);
}

const storeFile = (directory: string): string => join(directory, "store.lmdb");

export async function openFiles(directory: string): Promise<Files> {
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  // Without overlapping syncs, a commit resolves only once it is on disk.
  // LMDB's own batching of a turn's writes is not needed, and when a commit fails it ends the process.
  const root = open({ path: storeFile(directory), overlappingSync: false, eventTurnBatching: false });
  const table = (name: string): Files["items"] => root.openDB({ name, keyEncoding: "binary", encoding: "string" });
  const files = { root, items: table("items"), index: table("index") };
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
  return files;
}

/** It refuses a store that another process is using. */
export async function removeStore(directory: string): Promise<void> {
  const { root } = await openFiles(directory);
  await root.close();
  rmSync(storeFile(directory));
}
