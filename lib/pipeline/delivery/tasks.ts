// The tasks of delivery. Most change many deliveries, each under its own version check, and so write outside the commit.
import type { TaskHandlers } from "../../engine/handlers.ts";
import { discardDeliveries, enqueueDelivery, retireReceiver } from "./discard.ts";
import { healDeliveries } from "./healing.ts";
import { replayDeliveries, resendDeliveries, resumeDeliveries } from "./replay.ts";

interface DeliveryTasks {
  /** Enqueues one delivery whose record the API has written. */
  enqueueDelivery: { receiverId: string; eventId: string };
  /** Starts a new round for a receiver's failed deliveries, between two event ids. */
  replayDeliveries: { receiverId: string; from?: string; to?: string; after?: string };
  /** Does the same for those that had been delivered by `endedBy`. */
  resendDeliveries: { receiverId: string; from?: string; to?: string; endedBy: number; after?: string };
  /** Gives each of a receiver's failed deliveries one more attempt. */
  healDeliveries: { receiverId: string; healedAt: number | null; includesExpired?: boolean; after?: string };
  /** Enqueues a receiver's deliveries that are due. */
  resumeDeliveries: { receiverId: string; after?: string };
  /** Gives up on a receiver's deliveries. With `endedBy`, it spares those that failed after it was asked for. */
  discardDeliveries: {
    receiverId: string;
    list: "failed" | "open";
    from?: string;
    to?: string;
    endedBy?: number;
    after?: string;
  };
  /** Resolves all that a removed receiver leaves behind. */
  retireReceiver: { receiverId: string };
}

declare module "../../engine/tasks.ts" {
  interface Tasks extends DeliveryTasks {}
}

export const deliveryTasks: TaskHandlers<keyof DeliveryTasks> = {
  enqueueDelivery: { run: enqueueDelivery, writesOutsideCommit: true },
  replayDeliveries: { run: replayDeliveries, writesOutsideCommit: true },
  resendDeliveries: { run: resendDeliveries, writesOutsideCommit: true },
  healDeliveries: { run: healDeliveries, writesOutsideCommit: true },
  resumeDeliveries: { run: resumeDeliveries, writesOutsideCommit: true },
  discardDeliveries: { run: discardDeliveries, writesOutsideCommit: true },
  retireReceiver: { run: retireReceiver },
};
