// Calls a deployment's API for a command.
import { setTimeout as sleep } from "node:timers/promises";
import { type Call, encodeCall } from "../../api/calls.ts";
import { type ApiRequest, type ApiResponse, hasBody, KEY_HEADER } from "../../api/http/route.ts";
import { SECOND_MS } from "../../billing/common/time.ts";

/** `api("DELETE /v1/keys/:id", { id })` */
export type Api = Call;

/** The API answered, and not with success. */
export class ApiError extends Error {
  override name = "ApiError";
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

const TIMEOUT_MS = 35 * SECOND_MS;
const RETRY_PAUSES_MS = [250, 1000, 3000];

const KEY_REMEDY = "Give a key of this deployment that may do this, with --key or BILLHOOK_SERVER_KEY.";

/** A throttled request had no effect. Any other may have had one, so only a read is repeated. */
const mayRepeat = (method: string, status: number): boolean =>
  status === 429 || (method === "GET" && [502, 503, 504].includes(status));

function outputOf<Output>(url: string, { status, headers, body: text }: ApiResponse): Output {
  const body = headers["content-type"]?.startsWith("application/json") && text ? JSON.parse(text) : undefined;
  if (status < 300 && body !== undefined) return body;
  if (typeof body?.error !== "string") {
    const hint = status === 429 || status >= 500 ? "Try again shortly." : "Check that it is billhook's API.";
    throw new ApiError(status, `${url} answered ${status}, and not as billhook does. ${hint}`);
  }
  if (status === 401 || status === 403) throw new ApiError(status, `${body.error}. ${KEY_REMEDY}`);
  throw new ApiError(status, status === 500 ? `${body.error}: ${headers["x-request-id"]}` : body.error);
}

async function send(url: string, key: string, { method, path, query, body }: ApiRequest): Promise<ApiResponse> {
  try {
    const response = await fetch(url + path + (query && `?${query}`), {
      method,
      headers: { [KEY_HEADER]: key, "content-type": "application/json" },
      body: hasBody(method) ? Buffer.from(body) : null,
      // A redirect would take the key elsewhere.
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    return { status: response.status, headers: Object.fromEntries(response.headers), body: await response.text() };
  } catch (cause) {
    const { message, cause: inner } = cause as Error & { cause?: NodeJS.ErrnoException };
    const remedy = "Check the address, and that it is running.";
    throw new Error(`${url} cannot be reached (${inner?.code ?? message}). ${remedy}`, { cause });
  }
}

export interface ApiClient {
  api: Api;
  /** Sends a request as it is, but for its headers, and gives whatever is answered. */
  forward(request: ApiRequest): Promise<ApiResponse>;
}

export function createClient(url: string, key: string): ApiClient {
  async function forward(request: ApiRequest): Promise<ApiResponse> {
    for (const pause of RETRY_PAUSES_MS) {
      const response = await send(url, key, request);
      if (!mayRepeat(request.method, response.status)) return response;
      await sleep(pause);
    }
    return send(url, key, request);
  }

  const api: Api = async (name, input) => {
    const { body = "", ...call } = encodeCall(name, input);
    return outputOf(url, await forward({ ...call, headers: {}, body: Buffer.from(body) }));
  };

  return { api, forward };
}
