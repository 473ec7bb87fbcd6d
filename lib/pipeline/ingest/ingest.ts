// Takes a webhook from Stripe: verifies its bytes, and makes it durable with one conditional put.

import Stripe from "stripe";
import { nestsWithin } from "../../billing/common/collections.ts";
import { DAY_MS, SECOND_MS } from "../../billing/common/time.ts";
import { concurrently } from "../../engine/concurrently.ts";
import { errorReport } from "../../engine/error-report.ts";
import { entryKey, entryOfEvent, putEntry, type StripeEvent } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { retrying, tryWrite } from "../../engine/retrying.ts";
import { UnavailableError } from "../../engine/store/errors.ts";
import { getOne } from "../../engine/store/reading.ts";

export const MAX_WEBHOOK_BYTES = 4 * 1024 * 1024;
const MAX_NESTING = 64;
const TOLERANCE_SECONDS = 300;
const UTF_8 = new TextDecoder("utf-8", { ignoreBOM: true });

export type IngestContext = Pick<Context, "store" | "secrets" | "clock" | "report">;

export interface Answer {
  status: 200 | 400 | 413 | 503;
  body: { received: true } | { error: string };
}

class Rejection extends Error {
  readonly status: Answer["status"];

  constructor(message: string, status: Answer["status"] = 400) {
    super(message);
    this.status = status;
  }
}

/** Says why a header does not verify, or gives null when it does. */
function signatureProblem(text: string, header: string, secrets: readonly string[], now: number): string | null {
  for (const secret of secrets) {
    try {
      (Stripe.webhooks.signature as Stripe.Signature).verifyHeader(
        text,
        header,
        secret,
        TOLERANCE_SECONDS,
        undefined,
        now,
      );
      return null;
    } catch (error) {
      // Stripe's own errors carry the payload, so only their gist is passed on.
      const { message } = error as Error;
      if (message.includes("tolerance")) return `The signature is older than ${TOLERANCE_SECONDS} s`;
      if (/extract timestamp|expected scheme/.test(message)) return "The Stripe-Signature header has no t and v1";
    }
  }
  return "The signature matches no signing secret. Check that the secret is this Stripe endpoint's";
}

async function verify({ secrets, clock }: IngestContext, text: string, header: string | undefined): Promise<void> {
  if (!header) throw new Rejection("The Stripe-Signature header is missing");
  if (!text) throw new Rejection("The body is empty");
  if (!signatureProblem(text, header, await secrets.stripeWebhookSecrets(), clock.now())) return;
  // The secret may have been set or rolled since it was cached.
  const current = await secrets.stripeWebhookSecrets({ fresh: true });
  if (!current.length) throw new Rejection('No Stripe signing secret is set yet. Run "billhook stripe connect"', 503);
  const problem = signatureProblem(text, header, current, clock.now());
  if (problem) throw new Rejection(problem);
}

/**
 * When Stripe sent the event, in epoch milliseconds. Dated by a clock that is behind, an entry would land where the
 * sweeper has already been.
 */
function signedAt(header: string | undefined, now: number): number {
  const seconds = Number(/(?:^|,)t=(\d+)/.exec(header ?? "")?.[1] ?? 0);
  return Math.min(seconds * SECOND_MS, now + DAY_MS);
}

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

const isName = (value: unknown): value is string => typeof value === "string" && /^[!-~]{1,255}$/.test(value);

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Rejection("The body is not JSON");
  }
}

/** Stripe sends it to test a destination, in the shape of a thin event whichever kind the destination takes. */
const isPing = (body: unknown): boolean => isObject(body) && body.type === "v2.core.event_destination.ping";

function asEvent(body: unknown): StripeEvent {
  if (isObject(body) && body.object === "v2.core.event") {
    throw new Rejection("This is a thin event. Choose snapshot events for this destination in Stripe");
  }
  if (!(isObject(body) && isName(body.id) && isName(body.type) && isObject(body.data) && isObject(body.data.object))) {
    throw new Rejection("The body is not a Stripe event: it needs an id, a type and data.object");
  }
  if (!nestsWithin(body, MAX_NESTING)) throw new Rejection(`The event nests deeper than ${MAX_NESTING} levels`);
  return body as unknown as StripeEvent;
}

/** Makes an event durable, and says whether it was new. */
export async function recordEvent(
  { store, clock, report }: Omit<IngestContext, "secrets">,
  event: StripeEvent,
  text: string,
  notBefore = 0,
): Promise<boolean> {
  const isNew = await retrying(clock, async () => {
    const [entry, parts] = entryOfEvent(event, text, Math.max(clock.now(), notBefore));
    // Writing a repeat's parts would undo an erasure, and let those of a failed event expire.
    if (parts.length && (await getOne(store, entryKey(event.id)))) return false;
    await concurrently(parts, 8, (item) => store.write([{ op: "put", item }]));
    return tryWrite(store, [putEntry(entry)]);
  });
  report({ what: "received", eventId: event.id, type: event.type, repeated: !isNew });
  return isNew;
}

function refuse({ report }: IngestContext, status: Answer["status"], cause: string): Answer {
  report({ what: "rejected", status, cause });
  return { status, body: { error: cause } };
}

const refuseOversized = (context: IngestContext): Answer => refuse(context, 413, "The body is over 4 MiB");

export async function ingest(context: IngestContext, body: Uint8Array, signature: string | undefined): Promise<Answer> {
  if (body.byteLength > MAX_WEBHOOK_BYTES) return refuseOversized(context);
  try {
    const text = UTF_8.decode(body);
    await verify(context, text, signature);
    const json = parseJson(text);
    if (!isPing(json)) await recordEvent(context, asEvent(json), text, signedAt(signature, context.clock.now()));
    return { status: 200, body: { received: true } };
  } catch (error) {
    if (error instanceof Rejection) return refuse(context, error.status, error.message);
    if (!(error instanceof UnavailableError)) throw error;
    context.report(errorReport("ingest", error));
    return refuse(context, 503, "Storage or the signing secret cannot be reached. Send the event again");
  }
}
