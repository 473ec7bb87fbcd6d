import type { Feature } from "../../pipeline/projector/features.ts";
import { closeCheckoutsOfSubscribers, expireCheckouts } from "./checkout/open-sessions.ts";
import { billClosedPeriods, billOverage } from "./overage/billing.ts";
import { listFailedRefunds } from "./refunds/failures.ts";
import { finishRefund } from "./refunds/send.ts";
import { releaseFinishedSchedules, settleSchedule } from "./subscriptions/schedules.ts";

export const selling: Feature<"expireCheckouts" | "settleSchedule" | "finishRefund" | "billOverage"> = {
  tasks: {
    expireCheckouts: { run: expireCheckouts, callsStripe: true },
    settleSchedule: { run: settleSchedule, callsStripe: true, writesOutsideCommit: true },
    finishRefund: { run: finishRefund, callsStripe: true },
    billOverage: { run: billOverage, callsStripe: true },
  },
  afterCustomersSettle: [closeCheckoutsOfSubscribers, releaseFinishedSchedules, billClosedPeriods, listFailedRefunds],
};
