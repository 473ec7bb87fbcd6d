// One call to the API: its timeout, its retries and its errors.
import { type CallName, type EncodedCall, encodeCall, type InputOf, type OutputOf } from "../../api/calls.ts";
import { KEY_HEADER } from "../../api/http/route.ts";
import {
  GuapocadoAuthError,
  GuapocadoBalanceError,
  GuapocadoBusyError,
  GuapocadoConnectionError,
  GuapocadoError,
  GuapocadoRateLimitError,
  GuapocadoValidationError,
  requireId,
  requireText,
  requireWhole,
} from "../common/errors.ts";
import type { ConnectionOptions } from "./types.ts";

/** `repeatable` says that doing it twice is the same as doing it once. By default only a GET is. */
export type Api = <Name extends CallName>(
  name: Name,
  input: InputOf<Name>,
  options?: { repeatable: boolean },
) => Promise<OutputOf<Name>>;

export const REPEATABLE = { repeatable: true };

const FIRST_PAUSE_MS = 200;
const MAX_PAUSE_MS = 5000;
const TRANSIENT = [0, 500, 502, 503, 504];

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function errorOf({ status, headers }: Response, body: unknown): GuapocadoError {
  const requestId = headers.get("x-request-id") ?? undefined;
  const { error } = Object(body);
  // What stands in front of billhook, such as the gateway's throttle, answers without this field.
  const isOurs = typeof error === "string";
  const message = isOurs ? error : `apiUrl answered ${status}, and the answer is not billhook's`;
  if (status === 400) return new GuapocadoValidationError(message, requestId);
  if (status === 401) return new GuapocadoAuthError(message, requestId);
  const retryAfter = Number(headers.get("retry-after")) || undefined;
  if (status === 503 && isOurs && retryAfter) return new GuapocadoBusyError(message, requestId, retryAfter);
  if (status !== 429) return new GuapocadoError(message, status, requestId);
  if (isOurs) return new GuapocadoBalanceError(message, requestId);
  return new GuapocadoRateLimitError("Too many requests", requestId, retryAfter);
}

/** The pause before another attempt, or null if there must be none. */
function pauseAfter(error: GuapocadoError, retries: number, repeatable: boolean): number | null {
  const backoff = Math.min(MAX_PAUSE_MS, FIRST_PAUSE_MS * 2 ** retries) * (0.5 + Math.random() / 2);
  if (error instanceof GuapocadoBalanceError) return null;
  const changedNothing = error instanceof GuapocadoRateLimitError || error instanceof GuapocadoBusyError;
  if (!changedNothing) return repeatable && TRANSIENT.includes(error.status) ? backoff : null;
  const asked = (error.retryAfter ?? 0) * 1000;
  return asked > MAX_PAUSE_MS ? null : Math.max(asked, backoff);
}

function baseUrl(apiUrl: string, apiKey: string): string {
  if (!/^https?:\/\/[^/?#\s]+[^?#\s]*$/.test(apiUrl)) throw new GuapocadoValidationError("apiUrl is not an HTTP URL");
  if (apiUrl.startsWith("http:") && apiKey.includes("_live_")) {
    throw new GuapocadoValidationError("apiUrl must use HTTPS with a live key");
  }
  return apiUrl.replace(/\/$/, "");
}

/** A URL would read dots as a step up, and so call another route. */
function requireSegment(name: string, value: unknown): void {
  if (/^\.\.?$/.test(requireId(name, value))) throw new GuapocadoValidationError(`${name} cannot be "${value}"`);
}

export function connect(options: ConnectionOptions): Api {
  const apiKey = requireText("apiKey", options.apiKey).trim();
  // Otherwise `fetch` would refuse it, with the key in its message.
  if (!/^[!-~]+$/.test(apiKey)) throw new GuapocadoValidationError("apiKey has characters that no key has");
  const base = baseUrl(requireText("apiUrl", options.apiUrl), apiKey);
  const timeoutMs = requireWhole("timeoutMs", options.timeoutMs ?? 10_000, 1);
  const maxRetries = requireWhole("maxRetries", options.maxRetries ?? 2, 0);

  async function attempt({ method, path, query, body }: EncodedCall): Promise<{ answer: unknown } | GuapocadoError> {
    const signal = AbortSignal.timeout(timeoutMs);
    try {
      const response = await (options.fetch ?? fetch)(base + path + (query && `?${query}`), {
        method,
        headers: { [KEY_HEADER]: apiKey, ...(body && { "content-type": "application/json" }) },
        body,
        signal,
        // Following a redirect would hand the key to another host.
        redirect: "manual",
        // Some frameworks cache `fetch` unless told not to.
        cache: "no-store",
      });
      const answer = parse(await response.text());
      return response.ok && answer !== undefined ? { answer } : errorOf(response, answer);
    } catch (cause) {
      const what = signal.aborted ? `did not answer within ${timeoutMs} ms` : "cannot be reached";
      return new GuapocadoConnectionError(`billhook ${what}`, cause);
    }
  }

  return async (name, input, { repeatable } = { repeatable: name.startsWith("GET ") }) => {
    for (const [, parameter = ""] of name.matchAll(/:(\w+)/g)) requireSegment(parameter, Object(input)[parameter]);
    const call = encodeCall(name, Object(input));
    for (let retries = 0; ; retries++) {
      const result = await attempt(call);
      if (!(result instanceof GuapocadoError)) return result.answer as OutputOf<typeof name>;
      const pause = retries < maxRetries ? pauseAfter(result, retries, repeatable) : null;
      if (pause === null) throw result;
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  };
}
