/** A call failed. `requestId` finds it in billhook's log. */
export class GuapocadoError extends Error {
  override name = "GuapocadoError";
  readonly status: number;
  readonly requestId: string | undefined;

  constructor(message: string, status: number, requestId?: string) {
    super(message);
    this.status = status;
    this.requestId = requestId;
  }
}

/** The input was refused, by the SDK or by the API. */
export class GuapocadoValidationError extends GuapocadoError {
  override name = "GuapocadoValidationError";

  constructor(message: string, requestId?: string) {
    super(message, 400, requestId);
  }
}

/** The API key is unknown or revoked. */
export class GuapocadoAuthError extends GuapocadoError {
  override name = "GuapocadoAuthError";

  constructor(message: string, requestId?: string) {
    super(message, 401, requestId);
  }
}

/** Any 429. Nothing was changed. */
export class GuapocadoRateLimitError extends GuapocadoError {
  override name = "GuapocadoRateLimitError";
  /** In seconds. */
  readonly retryAfter: number | undefined;

  constructor(message: string, requestId?: string, retryAfter?: number) {
    super(message, 429, requestId);
    this.retryAfter = retryAfter;
  }
}

/** The 429 that means a meter is short of the amount. */
export class GuapocadoBalanceError extends GuapocadoRateLimitError {
  override name = "GuapocadoBalanceError";
}

/** billhook changed nothing, and asks for the same call again after `retryAfter` seconds. Its status is 503. */
export class GuapocadoBusyError extends GuapocadoError {
  override name = "GuapocadoBusyError";
  readonly retryAfter: number;

  constructor(message: string, requestId: string | undefined, retryAfter: number) {
    super(message, 503, requestId);
    this.retryAfter = retryAfter;
  }
}

/** No answer came, so a change may or may not have been made. Its status is 0. */
export class GuapocadoConnectionError extends GuapocadoError {
  override name = "GuapocadoConnectionError";

  constructor(message: string, cause: unknown) {
    super(message, 0);
    this.cause = cause;
  }
}

export function requireText(name: string, value: unknown): string {
  if (typeof value === "string" && value) return value;
  throw new GuapocadoValidationError(
    value === undefined || value === null ? `${name} is required` : `${name} must be text that is not empty`,
  );
}

export function requireWhole(name: string, value: number, least: number): number {
  if (Number.isSafeInteger(value) && value >= least) return value;
  throw new GuapocadoValidationError(`${name} must be a whole number of at least ${least}, not ${value}`);
}

/** A URL cannot carry half of a surrogate pair: it would be sent as other text, and name something else. */
export function requireId(name: string, value: unknown): string {
  const text = requireText(name, value);
  if (/\p{Surrogate}/u.test(text)) throw new GuapocadoValidationError(`${name} is not well-formed text`);
  return text;
}
