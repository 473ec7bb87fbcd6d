// What a caller is told when their request is not carried out.

export type Refusal = "invalid" | "not_found" | "conflict" | "insufficient" | "not_configured";

/** A caller asked for something that cannot be done. The message is for that caller. */
export class RefusedError extends Error {
  override name = "RefusedError";
  readonly refusal: Refusal;

  constructor(refusal: Refusal, message: string) {
    super(message);
    this.refusal = refusal;
  }
}

/** Nothing was changed, and the same call should work shortly. The API answers 503 with `Retry-After`. */
export class BusyError extends Error {
  override name = "BusyError";
  readonly retryAfterSeconds: number;

  constructor(message: string, retryAfterSeconds = 1) {
    super(message);
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

/** The stored Stripe key may not do what a route needs. `permission` is as Stripe's Dashboard names it. */
export class MissingPermissionError extends RefusedError {
  override name = "MissingPermissionError";

  constructor(permission: string) {
    super(
      "not_configured",
      `The stored Stripe key lacks the permission ${permission}. Add it to the key in Stripe's Dashboard`,
    );
  }
}
