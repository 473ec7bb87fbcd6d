// All that billhook asks of the world. `aws/` and `local/` each provide it.
import type Stripe from "stripe";
import type { Catalogue } from "../billing/catalogue/catalogue.ts";
import type { Mode } from "../billing/catalogue/define.ts";
import type { Destination, DestinationKind } from "../billing/catalogue/destinations.ts";
import type { Mail } from "../billing/mail/compose.ts";
import type { DomainEvent } from "../billing/wire/wire.ts";
import type { FORMAT_VERSION } from "./store/format.ts";
import type { Store } from "./store/store.ts";

export type { Mode };
export type ReceiverKind = "http" | DestinationKind | "mail";

export type DeliveryStatus = "pending" | "retrying" | "delivered" | "failed" | "skipped";

export interface Settings {
  mode: Mode;
  catalogue: Catalogue;
  destinations: readonly Destination[];
  /** Allows receivers on loopback, over plain HTTP too. Never true in a deployment. */
  allowLoopback: boolean;
  /** Divides retry delays. Always 1 in a deployment. */
  timeScale: number;
}

export interface Clock {
  /** Epoch milliseconds. */
  now(): number;
  /** A short pause between tries of a contended write. */
  sleep(ms: number): Promise<void>;
}

/** Asks for an attempt at whichever of these deliveries are due. Repeating it is harmless. */
export interface DeliveryMessage {
  format: typeof FORMAT_VERSION;
  receiverId: string;
  /** The queue hands out one message at a time for each receiver and lane, which caps the attempts in flight. */
  lane: number;
  /** Epoch milliseconds at which the message was meant to be handled. */
  dueAt: number;
  deliveries: { entryId: string; eventId: string }[];
  /** Only in the projector's messages: the receiver as it was read after the events were committed. */
  receiverFingerprint?: string | undefined;
}

/** Every method may throw `UnavailableError`. */
export interface Queue {
  send(messages: readonly DeliveryMessage[]): Promise<void>;
  /** Sends the message at its `dueAt`, or later. */
  schedule(message: DeliveryMessage): Promise<void>;
  /** Hands an entry back to the projector at about `at`, however far off that is. */
  wake(entryId: string, at: number): Promise<void>;
}

/** Every method may throw `UnavailableError`. Values may be cached for a minute. */
export interface Secrets {
  /**
   * Empty until one is set. With `fresh`, a cached value more than a few seconds old is read again. With `consistent`,
   * it is never older than what `storeStripeSecrets` last stored.
   */
  stripeWebhookSecrets(options?: { fresh: boolean; consistent?: boolean }): Promise<readonly string[]>;
  stripeApiKey(): Promise<string | null>;
  /** Replaces the values given. Only the API does this. */
  storeStripeSecrets(update: { webhookSecrets?: readonly string[]; apiKey?: string | null }): Promise<void>;
  /** The API keys that the deployment was given at birth. */
  initialKeys(): Promise<readonly string[]>;
}

export interface Attempt {
  receiver: { id: string; address: string; signingSecrets: readonly string[] };
  event: DomainEvent;
  /** The event's exact bytes. */
  body: string;
  /** What the mail receiver sends in place of the event. */
  mail?: Mail;
}

export interface AttemptResult {
  statusCode: number | null;
  /** Null for a success. It names the cause, and holds none of the receiver's own text. */
  error: string | null;
  /** The start of the receiver's answer to a failure. */
  response: string | null;
}

/** Makes one attempt, within `ATTEMPT_TIMEOUT_MS`. It reports a failure and does not throw. */
export type Transport = (attempt: Attempt) => Promise<AttemptResult>;

export const ATTEMPT_TIMEOUT_MS = 10_000;

/** Something that happened, for logs and metrics. None holds a secret, a payload or personal data. */
export type Report =
  | { what: "received"; eventId: string; type: string; repeated: boolean }
  | { what: "rejected"; status: number; cause: string }
  | {
      what: "projected";
      entryId: string;
      /** The Stripe event's type, or the kind of task. */
      type: string;
      status: "completed" | "ignored" | "failed";
      error: string | null;
      emitted: readonly string[];
      lagMs: number;
    }
  | {
      what: "attempted";
      receiverId: string;
      deliveryId: string;
      type: string;
      attempt: number;
      status: DeliveryStatus;
      statusCode: number | null;
      error: string | null;
      durationMs: number;
    }
  | { what: "swept"; entries: number; deliveries: number }
  /** How many items of attention sound the alarm. */
  | { what: "attention"; alarming: number }
  /** Where the fault lies that failed an entry. Its `projected` report follows. */
  | { what: "fault"; entryId: string; stack: string[] }
  | { what: "error"; during: string; error: string; stack?: string[] };

export interface Context {
  settings: Settings;
  store: Store;
  queue: Queue;
  secrets: Secrets;
  clock: Clock;
  report(report: Report): void;
}

export interface StripeContext extends Context {
  /** A client for Stripe's API, or null while no API key is set. */
  stripe(): Promise<Stripe | null>;
}

export interface DeliveryContext extends Context {
  transports: Partial<Record<ReceiverKind, Transport>>;
}
