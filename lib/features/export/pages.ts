// A page of an export. It takes one shard after another, so that no key is read twice.
import { fitting } from "../../engine/fitting.ts";
import type { Context } from "../../engine/ports.ts";
import { BusyError } from "../../engine/refusals.ts";
import type { Paging } from "../../engine/store/bounded.ts";
import { shardsOf } from "../../engine/store/keys.ts";
import { indexPage, type Page } from "../../engine/store/reading.ts";
import { isRebuilding } from "../../pipeline/deployment/rebuild-progress.ts";
import type { ExportKind } from "./columns.ts";
import { SOURCES } from "./sources.ts";

/** Lambda answers with 6 MB at most, and quoting the JSON can treble its length. */
const MAX_PAGE_BYTES = 1_500_000;
const RETRY_SECONDS = 60;

/** A shard's number, and then a sort key. */
export const isExportPlace = (place: string): boolean => /^[0-7]:/.test(place);

export async function readExportPage(
  context: Context,
  kind: ExportKind,
  { limit, after = "0:" }: Paging,
): Promise<Page<object>> {
  if (await isRebuilding(context.store)) {
    const message =
      'An upgrade is still listing older records, so rows would be missing. "billhook doctor" shows how far it is';
    throw new BusyError(message, RETRY_SECONDS);
  }
  const { list, read } = SOURCES[kind];
  const shards = shardsOf(list);
  const shard = Number(after[0]);
  const request = { pks: shards.slice(shard, shard + 1), after: after.slice(2) || undefined, limit };
  const page = await indexPage(context.store, request);
  const all: (object | null)[] = await read(context, page.rows);

  const taken = fitting(all, MAX_PAGE_BYTES);
  const rows = taken.filter((row) => row !== null);
  const last = taken.length < all.length ? page.rows[taken.length - 1]?.index.sk : page.next;
  if (last !== undefined) return { rows, next: `${shard}:${last}` };
  return { rows, next: shard + 1 < shards.length ? `${shard + 1}:` : undefined };
}
