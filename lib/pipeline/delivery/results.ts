// The ways in which an attempt can end, for every transport.
import { SECOND_MS } from "../../billing/common/time.ts";
import { ATTEMPT_TIMEOUT_MS, type AttemptResult } from "../../engine/ports.ts";

export const MAX_RESPONSE_BYTES = 512;

export const ACCEPTED: AttemptResult = { statusCode: null, error: null, response: null };

/** A failure with no answer from the receiver. */
export const unanswered = (error: string): AttemptResult => ({ statusCode: null, error, response: null });

export const TOO_SLOW: AttemptResult = unanswered(`No answer within ${ATTEMPT_TIMEOUT_MS / SECOND_MS} s`);

export const startOf = (answer: Buffer): string | null => answer.subarray(0, MAX_RESPONSE_BYTES).toString() || null;

/** What a handler threw can quote the event, so it goes where logs do not show it and an erasure finds it. */
export const handlerFailure = (thrown: string): AttemptResult => ({
  statusCode: null,
  error: "The function failed",
  response: startOf(Buffer.from(thrown)),
});

export async function withinDeadline(attempt: (signal: AbortSignal) => Promise<AttemptResult>): Promise<AttemptResult> {
  const controller = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const deadline = new Promise<AttemptResult>((resolve) => {
    timer = setTimeout(() => {
      resolve(TOO_SLOW);
      controller.abort();
    }, ATTEMPT_TIMEOUT_MS).unref();
  });
  return Promise.race([attempt(controller.signal), deadline]).finally(() => clearTimeout(timer));
}
