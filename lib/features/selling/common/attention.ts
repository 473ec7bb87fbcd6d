import type { Concern } from "../../../billing/attention/concerns.ts";
import type { Commit } from "../../../engine/commit.ts";
import { concernKey, type OpenConcern } from "../../../pipeline/records/pointers.ts";

export function putAttention(commit: Commit, subjectId: string, concern: Concern, since: number): void {
  commit.put(concernKey(concern.kind, subjectId), { ...concern, subjectId, since } satisfies OpenConcern);
}
