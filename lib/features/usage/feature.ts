import type { Feature } from "../../pipeline/projector/features.ts";
import { announceUsage } from "./announce.ts";
import { moveSpentCredits } from "./moved-credits.ts";

interface UsageTasks {
  /** `sent` is the fingerprint of the balance that was last announced. */
  announceUsage: { customerId: string; key: string; sent: string | null };
}

declare module "../../engine/tasks.ts" {
  interface Tasks extends UsageTasks {}
}

export const usage: Feature<keyof UsageTasks> = {
  tasks: { announceUsage: { run: announceUsage } },
  beforeCustomersSettle: [moveSpentCredits],
};
