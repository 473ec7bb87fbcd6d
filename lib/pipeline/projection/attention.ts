// Opens and closes the items of attention that a record raises.
import { isDeepStrictEqual } from "node:util";
import type { Concern, ConcernKind, Findings } from "../../billing/attention/concerns.ts";
import type { Commit } from "../../engine/commit.ts";
import type { Table } from "../../engine/store/tables.ts";
import { concernKey, type OpenConcern } from "../records/pointers.ts";
import type { WithAttention } from "../records/records.ts";

/** An item that an operator has dismissed stays away until it changes. */
export async function raiseAttention(
  commit: Commit,
  table: Table<WithAttention>,
  id: string,
  customerId: string | null,
  findings: Findings,
): Promise<void> {
  const { concerns: known } = await commit.peek(table, id);
  const concerns = Object.entries(findings).flatMap(([kind, found]): Concern[] =>
    found ? [{ kind: kind as ConcernKind, customerId, detail: found === true ? null : found }] : [],
  );
  for (const { kind } of known) if (!findings[kind]) commit.remove(concernKey(kind, id));
  for (const concern of concerns) {
    if (known.some((each) => isDeepStrictEqual(each, concern))) continue;
    commit.put(concernKey(concern.kind, id), { ...concern, subjectId: id, since: commit.now } satisfies OpenConcern);
  }
  await commit.update(table, id, { concerns });
}
