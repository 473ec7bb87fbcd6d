// Tasks that derive records again, in steps small enough for one transaction each.

import { chunks } from "../../billing/common/collections.ts";
import type { Commit } from "../../engine/commit.ts";
import { parseRef, type Ref, refOf, shardsOf, startingWith } from "../../engine/store/keys.ts";
import { indexPage, itemPage } from "../../engine/store/reading.ts";
import { directoryOf } from "../../engine/store/tables.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { FOLLOWERS, type Pointer } from "../records/pointers.ts";
import { invoices, LISTED_TABLES, payers, subscriptions } from "../records/records.ts";
import { deriveStale } from "./derive.ts";
import { derivePayer } from "./payer.ts";
import { gatherPayments } from "./payment.ts";

const REFS_PER_COMMIT = 5;
const REFS_PER_PAGE = 300;
const FIRST_GRANTS = 3;

async function markStale(commit: Commit, ref: Ref): Promise<void> {
  const { kind, id } = parseRef(ref);
  if (kind === invoices.kind) return gatherPayments(commit, id);
  if (kind !== payers.kind) return void commit.stale.add(ref);
  if ((await commit.read(payers, id)).owner) await derivePayer(commit, id);
}

export async function refresh(commit: Commit, { refs }: TaskOf<"refresh">): Promise<void> {
  for (const ref of refs) await markStale(commit, ref);
  await deriveStale(commit);
}

export const refreshSubscription = (commit: Commit, id: string): Promise<void> =>
  refresh(commit, { kind: "refresh", refs: [refOf(subscriptions.kind, id)] });

/** Moves a payer's access in this commit, where they have as little as most do. Its task sees to all the rest. */
export async function refreshFirstGrants(commit: Commit, payerId: string): Promise<void> {
  for (const kind of ["subscription", "session"] as const) {
    const range = startingWith(FOLLOWERS + refOf(kind, ""));
    const { rows } = await itemPage<Pointer>(commit.store, {
      pks: [refOf("payer", payerId)],
      ...range,
      limit: FIRST_GRANTS,
    });
    await refresh(commit, { kind: "refresh", refs: rows.map(({ data }) => data.ref) });
  }
}

function spawnRefreshes(commit: Commit, refs: Ref[]): void {
  for (const some of chunks(refs, REFS_PER_COMMIT)) commit.spawn({ kind: "refresh", refs: some });
}

export async function refreshList(commit: Commit, task: TaskOf<"refreshList">): Promise<void> {
  const { pk, prefix, parent, after } = task;
  const request = { pks: [pk], ...startingWith(prefix), after, limit: REFS_PER_PAGE };
  const { rows, next } = await itemPage<Pointer>(commit.store, request);
  spawnRefreshes(
    commit,
    rows.filter(({ data }) => !parent || data.parent === parent).map(({ data }) => data.ref),
  );
  if (next) commit.spawn({ ...task, after: next });
}

export async function refreshShard(commit: Commit, task: TaskOf<"refreshShard">): Promise<void> {
  const { rows, next } = await indexPage(commit.store, { pks: [task.pk], after: task.after, limit: REFS_PER_PAGE });
  spawnRefreshes(
    commit,
    rows.map(({ key }) => key.pk as Ref),
  );
  if (next) commit.spawn({ ...task, after: next });
}

export function applyCatalogue(commit: Commit): void {
  for (const pk of LISTED_TABLES.map(({ kind }) => directoryOf(kind)).flatMap(shardsOf))
    commit.spawn({ kind: "refreshShard", pk });
}
