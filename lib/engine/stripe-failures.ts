// Sorts the errors of Stripe's client by what can be done about them, without loading the client.

export interface StripeFailure {
  /** `busy` may pass by itself: a rate limit, an outage or a timeout. */
  cause: "busy" | "bad_key" | "forbidden" | "missing" | "invalid";
  /** Unlike Stripe's own message, it can quote neither a key nor personal data. */
  summary: string;
}

const CAUSES: Record<number, StripeFailure["cause"]> = { 401: "bad_key", 403: "forbidden", 429: "busy" };

/** Throws any error that is not the client's. */
export function stripeFailure(error: unknown): StripeFailure {
  const { type, statusCode, code, message } = error as Error & { type?: string; statusCode?: number; code?: string };
  if (!type?.startsWith("Stripe")) throw error;
  if (statusCode === undefined) return { cause: "busy", summary: "Stripe cannot be reached" };
  const otherwise = statusCode >= 500 ? "busy" : code === "resource_missing" ? "missing" : "invalid";
  // A 403 names the permission that the key lacks.
  const reason = /\brak_\w+/.exec(message)?.[0] ?? code;
  return {
    cause: CAUSES[statusCode] ?? otherwise,
    summary: `Stripe answered ${statusCode}${reason ? ` (${reason})` : ""}`,
  };
}
