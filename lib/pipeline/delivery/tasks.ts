// The tasks of delivery. Most change many deliveries, each under its own version check, and so write outside the commit.
import type { TaskHandlers } from "../../engine/handlers.ts";
import { discardDeliveries, enqueueDelivery, retireReceiver } from "./discard.ts";
import { replayDeliveries, resumeDeliveries } from "./replay.ts";

interface DeliveryTasks {
  /** Enqueues one delivery whose record the API has written. */
  enqueueDelivery: { receiverId: string; eventId: string };
  /** Starts a new round for a receiver's failed deliveries, between two event ids. */
  replayDeliveries: { receiverId: string; from?: string; to?: string; automatic?: boolean; after?: string };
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
  resumeDeliveries: { run: resumeDeliveries, writesOutsideCommit: true },
  discardDeliveries: { run: discardDeliveries, writesOutsideCommit: true },
  retireReceiver: { run: retireReceiver },
};
