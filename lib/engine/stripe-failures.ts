// Sorts the errors of Stripe's client by what can be done about them, without loading the client.

export interface StripeFailure {
  /** `busy` may pass by itself: a rate limit, an outage or a timeout. */
  cause: "busy" | "bad_key" | "forbidden" | "missing" | "invalid";
  /** Unlike Stripe's own message, it can quote neither a key nor personal data. */
  summary: string;
  isRateLimit?: boolean;
  /** What a 403 says that the key lacks, such as "Prices Read". */
  permission?: string | undefined;
}

/** Stripe's wordings, newest first: the Dashboard's name with or without quotes, and then only a code. */
const PERMISSION_WORDINGS = [/\bEnabling "?(\w[\w ]{0,60} (?:read|write))"? \(/i, /\b(rak_\w+)/];

const permissionIn = (message: string): string | undefined =>
  PERMISSION_WORDINGS.map((wording) => wording.exec(message)?.[1]).find(Boolean);

const CAUSES: Record<number, StripeFailure["cause"]> = { 401: "bad_key", 403: "forbidden", 429: "busy" };

/** Throws any error that is not the client's. */
export function stripeFailure(error: unknown): StripeFailure {
  const { type, statusCode, code, message } = error as Error & { type?: string; statusCode?: number; code?: string };
  if (!type?.startsWith("Stripe")) throw error;
  if (statusCode === undefined) return { cause: "busy", summary: "Stripe cannot be reached" };
  const otherwise = statusCode >= 500 ? "busy" : code === "resource_missing" ? "missing" : "invalid";
  const permission = statusCode === 403 ? permissionIn(message) : undefined;
  const reason = permission ? `the key lacks ${permission}` : code;
  return {
    cause: CAUSES[statusCode] ?? otherwise,
    summary: `Stripe answered ${statusCode}${reason ? ` (${reason})` : ""}`,
    isRateLimit: statusCode === 429,
    permission,
  };
}
