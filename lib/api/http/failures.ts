// How an error becomes an answer.
import { BusyError, type Refusal, RefusedError } from "../../engine/refusals.ts";
import { isTransient } from "../../engine/retrying.ts";
import { LimitError } from "../../engine/store/errors.ts";

export interface Reply {
  status: number;
  body: unknown;
  headers?: Record<string, string>;
}

/** A request that is turned away before its route runs. */
export class HttpError extends Error {
  override name = "HttpError";
  readonly status: number;
  readonly headers: Record<string, string>;

  constructor(status: number, message: string, headers: Record<string, string> = {}) {
    super(message);
    this.status = status;
    this.headers = headers;
  }
}

const STATUS_OF_REFUSAL: Record<Refusal, number> = {
  invalid: 400,
  not_found: 404,
  conflict: 409,
  insufficient: 429,
  not_configured: 501,
};

const failure = (status: number, error: string, headers: Record<string, string> = {}): Reply => ({
  status,
  body: { error },
  headers,
});

/** Null for an error whose message is not meant for the caller. */
export function replyToRefusal(error: unknown): Reply | null {
  if (error instanceof HttpError) return failure(error.status, error.message, error.headers);
  if (error instanceof RefusedError) return failure(STATUS_OF_REFUSAL[error.refusal], error.message);
  if (error instanceof BusyError) return failure(503, error.message, { "retry-after": `${error.retryAfterSeconds}` });
  return error instanceof LimitError ? failure(400, error.message) : null;
}

export const replyToFault = (error: unknown): Reply =>
  isTransient(error)
    ? failure(503, "A service that billhook needs cannot be reached. Try again")
    : failure(500, "billhook failed. Its log has the cause under this request's id");
