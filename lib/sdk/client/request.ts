// One call to the API: its timeout, its retries and its errors.
import {
  GuapocadoAuthError,
  GuapocadoBalanceError,
  GuapocadoConnectionError,
  GuapocadoError,
  GuapocadoRateLimitError,
  GuapocadoValidationError,
  requireText,
  requireWhole,
} from "../common/errors.ts";

export interface ConnectionOptions {
  apiKey: string;
  /** The deployment's address. */
  apiUrl: string;
  /** For each attempt, reading the answer included. The default is 10,000. */
  timeoutMs?: number;
  /** Further attempts, for calls that are safe to repeat. The default is 2. */
  maxRetries?: number;
  /** The default is the global one. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

export interface Api {
  get<Answer>(path: string, query?: Record<string, string>): Promise<Answer>;
  /** `repeatable` says that doing it twice is the same as doing it once. */
  post<Answer>(path: string, body: object, options: { repeatable: boolean }): Promise<Answer>;
}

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
  if (status !== 429) return new GuapocadoError(message, status, requestId);
  if (isOurs) return new GuapocadoBalanceError(message, requestId);
  return new GuapocadoRateLimitError("Too many requests", requestId, Number(headers.get("retry-after")) || undefined);
}

/** The pause before another attempt, or null if there must be none. */
function pauseAfter(error: GuapocadoError, retries: number, repeatable: boolean): number | null {
  const backoff = Math.min(MAX_PAUSE_MS, FIRST_PAUSE_MS * 2 ** retries) * (0.5 + Math.random() / 2);
  if (error instanceof GuapocadoBalanceError) return null;
  if (!(error instanceof GuapocadoRateLimitError))
    return repeatable && TRANSIENT.includes(error.status) ? backoff : null;
  // A throttled request never reached billhook, so any call may be sent again.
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

export function connect(options: ConnectionOptions): Api {
  const apiKey = requireText("apiKey", options.apiKey).trim();
  // Otherwise `fetch` would refuse it, with the key in its message.
  if (!/^[!-~]+$/.test(apiKey)) throw new GuapocadoValidationError("apiKey has characters that no key has");
  const base = baseUrl(requireText("apiUrl", options.apiUrl), apiKey);
  const timeoutMs = requireWhole("timeoutMs", options.timeoutMs ?? 10_000, 1);
  const maxRetries = requireWhole("maxRetries", options.maxRetries ?? 2, 0);

  async function attempt(path: string, body: string | undefined): Promise<{ answer: unknown } | GuapocadoError> {
    const signal = AbortSignal.timeout(timeoutMs);
    try {
      const response = await (options.fetch ?? fetch)(base + path, {
        method: body ? "POST" : "GET",
        headers: { "x-guapocado-key": apiKey, ...(body && { "content-type": "application/json" }) },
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

  async function call<Answer>(path: string, body: string | undefined, repeatable: boolean): Promise<Answer> {
    for (let retries = 0; ; retries++) {
      const result = await attempt(path, body);
      if (!(result instanceof GuapocadoError)) return result.answer as Answer;
      const pause = retries < maxRetries ? pauseAfter(result, retries, repeatable) : null;
      if (pause === null) throw result;
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }

  return {
    get: (path, query) => call(query ? `${path}?${new URLSearchParams(query)}` : path, undefined, true),
    post: (path, body, { repeatable }) => call(path, JSON.stringify(body), repeatable),
  };
}
