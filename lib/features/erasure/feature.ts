import type { Commit } from "../../engine/commit.ts";
import type { Entry, Verdict } from "../../engine/ledger.ts";
import type { Feature } from "../../pipeline/projector/features.ts";
import { ERASABLE_TABLES } from "../../pipeline/records/records.ts";
import { joinPass, recheck, startPass, stepPass } from "./pass.ts";
import { isAboutErased, scrubEntry } from "./scrub.ts";
import { erase, type StepName } from "./steps.ts";

interface ErasureTasks {
  /** One step through what a customer holds. Format 1 went on to `ledger` and `deliveries`, which now join the pass. */
  erase: { customerId: string; step: StepName | "ledger" | "deliveries"; after?: string; isRepeat?: boolean };
  startErasurePass: object;
  stepErasurePass: object;
  /** Checks the entries from the sort key `after` up to the time `until` a second time. */
  recheckErasures: { after: string; until: number };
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
    erase: { run: erase },
    eraseAgain: { run: (commit) => joinPass(commit, null) },
    startErasurePass: { run: startPass },
    stepErasurePass: { run: stepPass, writesOutsideCommit: true },
    recheckErasures: { run: recheck, writesOutsideCommit: true },
  },
  afterCustomersSettle: [scrubIfErased],
};
