import type { MeterAddress } from "../../billing/usage/meter.ts";
import type { Change } from "../../billing/wire/wire.ts";
import type { Commit } from "../../engine/commit.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import type { Feature } from "../../pipeline/projector/features.ts";
import { customers } from "../../pipeline/records/records.ts";
import { announceLoneSpend, announceUsage } from "./announce.ts";
import { followDeploy, storeListedMeters, storeMeters } from "./deploys.ts";
import { applyNewTerms } from "./new-terms.ts";
import { followPurchases } from "./purchases.ts";
import { closePeriods } from "./rewrite.ts";
import { indexPeriods, rebuildMeters } from "./upgrade.ts";

interface UsageTasks {
  /** `sent` is the fingerprint of the balance that was last announced. */
  announceUsage: MeterAddress & { sent: string | null };
  /** `version` is the meter's before the spend, which leaves `token` on it. */
  announceLoneSpend: MeterAddress & { token: string; version: number };
  /** Sends events that a write to a meter decided. */
  announceChanges: { changes: Change[] };
  closePeriods: MeterAddress;
  /** `from` counts the catalogue's meters that are done. */
  storeMeters: { customerId: string; from: number };
  /** `pk` is a shard of the meters' directory. */
  storeListedMeters: { pk: string; after?: string };
  indexPeriods: MeterAddress & { after?: string };
}

declare module "../../engine/tasks.ts" {
  interface Tasks extends UsageTasks {}
}

function announceChanges(commit: Commit, { changes }: TaskOf<"announceChanges">): void {
  for (const change of changes) commit.emit(change);
}

export const usage: Feature<keyof UsageTasks> = {
  tasks: {
    announceUsage: { run: announceUsage },
    announceLoneSpend: { run: announceLoneSpend },
    announceChanges: { run: announceChanges },
    closePeriods: { run: closePeriods },
    storeMeters: { run: storeMeters },
    storeListedMeters: { run: storeListedMeters },
    indexPeriods: { run: indexPeriods },
  },
  beforeCustomersSettle: [followPurchases],
  afterCustomersSettle: [applyNewTerms, followDeploy],
  rebuilds: [{ name: "meters", table: customers, run: rebuildMeters }],
};
