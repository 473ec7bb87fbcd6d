import { tendReceivers } from "../../pipeline/delivery/healing.ts";
import type { Feature } from "../../pipeline/projector/features.ts";
import { sendState } from "./send-state.ts";
import { type SentList, sendCustomerState } from "./snapshots.ts";

interface ReceiverTasks {
  /** Starts the sending of a page of customers' state. */
  sendState: { receiverId: string; sendingId: string; after?: string };
  /** Sends some of a customer's state, from `place` on. Without a receiver, it goes to all. */
  sendCustomerState: { customerId: string; receiverId?: string; place?: { list: SentList; after?: string } };
}

declare module "../../engine/tasks.ts" {
  interface Tasks extends ReceiverTasks {}
}

export const receiversFeature: Feature<keyof ReceiverTasks> = {
  tasks: { sendState: { run: sendState }, sendCustomerState: { run: sendCustomerState } },
  sweeps: [tendReceivers],
};
