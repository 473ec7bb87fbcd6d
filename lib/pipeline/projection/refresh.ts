// Tasks that derive records again, in steps small enough for one transaction each.
import { chunks } from "../../billing/common/collections.ts";
import { parseRef, type RecordKind, type Ref, refOf, shardsOf, startingWith } from "../../engine/store/keys.ts";
import { FOLLOWERS, type Pointer } from "../records/pointers.ts";
import { indexPage, itemPage } from "../../engine/store/reading.ts";
import { directoryOf, LISTED_KINDS, payers } from "../records/records.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { refreshInvoice } from "./invoice.ts";
import { refreshPayer } from "./payer.ts";
import { refreshSession } from "./session.ts";
import { refreshSubscription } from "./subscription.ts";
import type { Unit } from "../../engine/commit.ts";

const REFS_PER_COMMIT = 8;
const REFS_PER_PAGE = 400;
const FIRST_GRANTS = 3;

const REFRESHERS: Partial<Record<RecordKind, (unit: Unit, id: string) => Promise<void> | void>> = {
  subscription: refreshSubscription,
  session: refreshSession,
  invoice: refreshInvoice,
  async payer(unit, id): Promise<void> {
    if ((await unit.open(payers, id)).owner) await refreshPayer(unit, id);
  },
  customer: (unit, id) => unit.markStale(id, { profile: true, access: true }),
};

export async function refresh(unit: Unit, { refs }: TaskOf<"refresh">): Promise<void> {
  for (const { kind, id } of refs.map(parseRef)) await REFRESHERS[kind]?.(unit, id);
}

/** Moves a payer's access in this commit, where they have as little as most do. Its task sees to all the rest. */
export async function refreshFirstGrants(unit: Unit, payerId: string): Promise<void> {
  for (const kind of ["subscription", "session"] as const) {
    const range = startingWith(FOLLOWERS + refOf(kind, ""));
    const { rows } = await itemPage<Pointer>(unit.store, {
      pks: [refOf("payer", payerId)],
      ...range,
      limit: FIRST_GRANTS,
    });
    await refresh(unit, { kind: "refresh", refs: rows.map(({ data }) => data.ref) });
  }
}

function spawnRefreshes(unit: Unit, refs: Ref[]): void {
  for (const some of chunks(refs, REFS_PER_COMMIT)) unit.spawn({ kind: "refresh", refs: some });
}

export async function refreshList(unit: Unit, task: TaskOf<"refreshList">): Promise<void> {
  const { pk, prefix, parent, after } = task;
  const request = { pks: [pk], ...startingWith(prefix), after, limit: REFS_PER_PAGE };
  const { rows, next } = await itemPage<Pointer>(unit.store, request);
  spawnRefreshes(
    unit,
    rows.filter(({ data }) => !parent || data.parent === parent).map(({ data }) => data.ref),
  );
  if (next) unit.spawn({ ...task, after: next });
}

export async function refreshShard(unit: Unit, task: TaskOf<"refreshShard">): Promise<void> {
  const { rows, next } = await indexPage(unit.store, { pks: [task.pk], after: task.after, limit: REFS_PER_PAGE });
  spawnRefreshes(
    unit,
    rows.map(({ key }) => key.pk as Ref),
  );
  if (next) unit.spawn({ ...task, after: next });
}

export function applyCatalogue(unit: Unit): void {
  for (const pk of LISTED_KINDS.map(directoryOf).flatMap(shardsOf)) unit.spawn({ kind: "refreshShard", pk });
}
