import { isDeepStrictEqual } from "node:util";
import { anonymousMetadata } from "../../billing/audit/anonymous.ts";
import type { Commit } from "../../engine/commit.ts";
import { putAuditEntry } from "./entries.ts";
import { listAudit } from "./list.ts";

const ENTRIES_PER_STEP = 80;

/** Takes personal data out of one page of a customer's entries. It gives where to go on, or undefined at the end. */
export async function eraseAuditEntries(
  commit: Commit,
  customerId: string,
  after: string | undefined,
): Promise<string | undefined> {
  const { rows, next } = await listAudit(commit.store, { customerId }, { limit: ENTRIES_PER_STEP, after });
  for (const entry of rows) {
    const metadata = anonymousMetadata(entry.metadata);
    if (!isDeepStrictEqual(metadata, entry.metadata)) commit.write(putAuditEntry({ ...entry, metadata }));
  }
  return next;
}
