import type { Feature } from "../../pipeline/projector/features.ts";
import { closeCheckoutsOfSubscribers, expireCheckout } from "./checkout/one-plan.ts";
import { billClosedPeriods, billOverage } from "./overage/billing.ts";
import { listFailedRefunds } from "./refunds/failures.ts";
import { finishRefund } from "./refunds/send.ts";
import { refundIfEnded } from "./refunds/subscription.ts";
import { settleSchedule, settleSchedules } from "./subscriptions/settle.ts";

type SellingTask = "expireCheckout" | "settleSchedule" | "refundIfEnded" | "finishRefund" | "billOverage";

export const selling: Feature<SellingTask> = {
  tasks: {
    expireCheckout: { run: expireCheckout, callsStripe: true },
    settleSchedule: { run: settleSchedule, callsStripe: true, writesOutsideCommit: true },
    refundIfEnded: { run: refundIfEnded, callsStripe: true, writesOutsideCommit: true },
    finishRefund: { run: finishRefund, callsStripe: true },
    billOverage: { run: billOverage, callsStripe: true },
  },
  afterCustomersSettle: [closeCheckoutsOfSubscribers, settleSchedules, billClosedPeriods, listFailedRefunds],
};
