// Work that billhook gives itself. A task is a ledger entry, so it has the guarantees of a Stripe event.
import type { StripeObjectType } from "../billing/stripe/event-types.ts";
import type { OperatorTask } from "../pipeline/delivery/tasks.ts";
import type { StripeTask } from "../features/sync/tasks.ts";
import type { Ref } from "./store/keys.ts";

export type Task =
  | OperatorTask
  | StripeTask
  /** Derives these records again. */
  | { kind: "refresh"; refs: Ref[] }
  /** Refreshes what the pointers under `prefix` name; with `parent`, only those that follow it. */
  | { kind: "refreshList"; pk: Ref; prefix: string; parent?: Ref; after?: string }
  /** Refreshes one shard of the directory of records. */
  | { kind: "refreshShard"; pk: string; after?: string }
  | { kind: "applyCatalogue" }
  | { kind: "fetchLineItems"; sessionId: string; tries: number }
  /** `sent` is the fingerprint of the balance that was last announced. */
  | { kind: "announceUsage"; customerId: string; key: string; sent: string | null }
  /** Projects a ledger entry again. */
  | { kind: "replay"; entryId: string }
  /** Lets an entry expire, now that its failure is resolved. */
  | { kind: "release"; entryId: string }
  /** An object read from Stripe's API. `readAt` is Stripe's time from before it was asked for. */
  | { kind: "import"; objectType: StripeObjectType; object: unknown; readAt: number; isBackfill: boolean }
  /** Starts a new round for a receiver's failed deliveries, between two event ids. */
  | { kind: "replayDeliveries"; receiverId: string; from?: string; to?: string; automatic?: boolean; after?: string }
  /** Enqueues a receiver's deliveries that are due. */
  | { kind: "resumeDeliveries"; receiverId: string; after?: string }
  /** One step of an erasure. A repeat is a later pass, which reports no progress. */
  | {
      kind: "erase";
      customerId: string;
      step: "records" | "ledger" | "deliveries";
      list?: string;
      after?: string;
      until?: number;
      entriesChecked?: number;
      isRepeat?: boolean;
    }
  /** A change made through the API, which commits together with its outcome. */
  | { kind: "request" };

export type TaskOf<Kind extends Task["kind"]> = Extract<Task, { kind: Kind }>;
