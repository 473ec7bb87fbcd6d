import type { Commit } from "../../engine/commit.ts";
import type { Entry, Verdict } from "../../engine/ledger.ts";
import type { Feature } from "../../pipeline/projector/features.ts";
import { ERASABLE_TABLES } from "../../pipeline/records/records.ts";
import { isAboutErased, scrubEntry } from "./scrub.ts";
import { erase } from "./steps.ts";

interface ErasureTasks {
  /** One step of an erasure. A repeat is a later pass, which reports no progress. */
  erase: {
    customerId: string;
    step: "records" | "ledger" | "deliveries";
    list?: string;
    after?: string;
    until?: number;
    entriesChecked?: number;
    isRepeat?: boolean;
  };
}

declare module "../../engine/tasks.ts" {
  interface Tasks extends ErasureTasks {}
}

/** What comes for an erased customer is scrubbed as it is projected. */
async function scrubIfErased(commit: Commit, entry: Entry, { status }: Verdict): Promise<void> {
  const hasMetErased = ERASABLE_TABLES.some((table) => commit.seen(table).some(({ after }) => after.erased));
  if (hasMetErased || (status !== "completed" && (await isAboutErased(commit, entry)))) {
    for (const write of await scrubEntry(commit, entry.id)) commit.write(write);
  }
}

export const erasure: Feature<keyof ErasureTasks | "eraseAgain"> = {
  tasks: {
    erase: { run: erase, writesOutsideCommit: true },
    eraseAgain: {
      run: (commit, { customerId }) => commit.spawn({ kind: "erase", customerId, step: "ledger", isRepeat: true }),
    },
  },
  afterCustomersSettle: [scrubIfErased],
};
