// Calls Stripe for a route, and turns its failures into answers that name the remedy.

import type Stripe from "stripe";
import type { StripeContext } from "../../../engine/ports.ts";
import { MissingPermissionError, RefusedError } from "../../../engine/refusals.ts";
import { UnavailableError } from "../../../engine/store/errors.ts";
import { type StripeFailure, stripeFailure } from "../../../engine/stripe-failures.ts";
import { SELLING_PERMISSIONS, type SellingFeature } from "./permissions.ts";
import { invalid } from "./refusals.ts";

export const NO_KEY = "No Stripe API key is stored";

export const idOf = (object: string | { id: string }): string => (typeof object === "string" ? object : object.id);

/** Like `stripeFailure`. A clash with another call under the same idempotency key passes by itself too. */
export function failureOf(error: unknown): StripeFailure {
  const failure = stripeFailure(error);
  const { type, statusCode } = error as { type: string; statusCode?: number };
  return statusCode === 409 || type === "StripeIdempotencyError" ? { ...failure, cause: "busy" } : failure;
}

export const isUnanswered = (error: unknown): boolean => (error as { type?: string }).type === "StripeConnectionError";

function refusalOf(error: unknown, feature: SellingFeature): Error {
  const { cause, summary, permission } = failureOf(error);
  switch (cause) {
    case "busy":
      return new UnavailableError(summary);
    case "bad_key":
      return new RefusedError("not_configured", 'Stripe refused the stored API key. Run "billhook stripe connect"');
    case "forbidden": {
      const needed = SELLING_PERMISSIONS[feature].map(({ resource, access }) => `${resource} ${access}`);
      return new MissingPermissionError(permission ?? needed.join(" or "));
    }
    default:
      return invalid(`Stripe refused: ${(error as Error).message}`);
  }
}

export async function withStripe<Result>(
  context: StripeContext,
  feature: SellingFeature,
  work: (stripe: Stripe) => Promise<Result>,
): Promise<Result> {
  const stripe = await context.stripe();
  if (!stripe) {
    throw new RefusedError(
      "not_configured",
      `A Stripe API key is needed for ${feature}. Run "billhook stripe connect"`,
    );
  }
  try {
    return await work(stripe);
  } catch (error) {
    throw refusalOf(error, feature);
  }
}

/** Null if Stripe has no such object in this mode. */
export async function unlessMissing<Found>(request: Promise<Found>): Promise<Found | null> {
  try {
    return await request;
  } catch (error) {
    if (stripeFailure(error).cause === "missing") return null;
    throw error;
  }
}

/** Null if Stripe turns it down for what it asks. Trouble with the key or with Stripe itself is thrown. */
export async function unlessRefused<Done>(request: Promise<Done>): Promise<Done | null> {
  try {
    return await request;
  } catch (error) {
    const { cause } = failureOf(error);
    if (cause === "missing" || cause === "invalid") return null;
    throw error;
  }
}
