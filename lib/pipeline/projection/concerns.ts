import { isDeepStrictEqual } from "node:util";
import type { Concern, ConcernKind } from "../../billing/attention/concerns.ts";
import type { Commit } from "../../engine/commit.ts";
import { concernKey, type OpenConcern } from "../records/pointers.ts";
import type { Watched } from "../records/records.ts";

/** For each kind of concern: false when it does not apply, else true or its detail. */
export type Findings = Partial<Record<ConcernKind, boolean | string>>;

/** Opens and closes a record's concerns. One that an operator has dismissed stays away until it changes. */
export function setConcerns(
  commit: Commit,
  record: Watched,
  subjectId: string,
  customerId: string | null,
  findings: Findings,
): void {
  const concerns = Object.entries(findings).flatMap(([kind, found]): Concern[] =>
    found ? [{ kind: kind as ConcernKind, customerId, detail: found === true ? null : found }] : [],
  );
  for (const { kind } of record.concerns) if (!findings[kind]) commit.remove(concernKey(kind, subjectId));
  for (const concern of concerns) {
    if (record.concerns.some((known) => isDeepStrictEqual(known, concern))) continue;
    commit.put(concernKey(concern.kind, subjectId), { ...concern, subjectId, since: commit.now } satisfies OpenConcern);
  }
  record.concerns = concerns;
}
