export type OperatorTask =
  /** Enqueues one delivery whose record the API has written. */
  | { kind: "enqueueDelivery"; receiverId: string; eventId: string }
  /** Gives up on a receiver's deliveries. With `endedBy`, it spares those that failed after it was asked for. */
  | {
      kind: "discardDeliveries";
      receiverId: string;
      list: "failed" | "open";
      from?: string;
      to?: string;
      endedBy?: number;
      after?: string;
    }
  /** Resolves all that a removed receiver leaves behind. */
  | { kind: "retireReceiver"; receiverId: string };
