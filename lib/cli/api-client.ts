// Calls a deployment's API for a command.
import { setTimeout as sleep } from "node:timers/promises";
import { SECOND_MS } from "../billing/time.ts";

/** `input` is the JSON body of a POST, and the query of any other method. Fields that are undefined are left out. */
export type Api = <Output>(method: "GET" | "POST" | "DELETE", path: string, input?: object) => Promise<Output>;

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

const KEY_REMEDY = "Give a current server key of this deployment with --key or BILLHOOK_SERVER_KEY.";

/** A throttled request had no effect. Any other may have had one, so only a read is repeated. */
const mayRepeat = (method: string, status: number): boolean =>
  status === 429 || (method === "GET" && [502, 503, 504].includes(status));

function queryOf(input: object): string {
  const given = Object.entries(input).filter(([, value]) => value !== undefined);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

async function answerOf<Output>(url: string, response: Response): Promise<Output> {
  const { ok, status, headers } = response;
  const body = await response.json().catch(() => undefined);
  if (ok && body !== undefined) return body;
  if (typeof body?.error !== "string") {
    const hint = status === 429 || status >= 500 ? "Try again shortly." : "Check that it is billhook's API.";
    throw new ApiError(ok ? 502 : status, `${url} answered ${status}, and not as billhook does. ${hint}`);
  }
  if (status === 401 || status === 403) throw new ApiError(status, `${body.error}. ${KEY_REMEDY}`);
  throw new ApiError(status, status === 500 ? `${body.error}: ${headers.get("x-request-id")}` : body.error);
}

export function createApi(url: string, key: string): Api {
  return async <Output>(method: string, path: string, input: object = {}): Promise<Output> => {
    const send = (): Promise<Response> =>
      fetch(url + path + (method === "POST" ? "" : queryOf(input)), {
        method,
        headers: { "x-guapocado-key": key, "content-type": "application/json" },
        body: method === "POST" ? JSON.stringify(input) : null,
        // A redirect would take the key elsewhere.
        redirect: "manual",
        signal: AbortSignal.timeout(TIMEOUT_MS),
      }).catch((cause) => {
        const reason = cause.cause?.code ?? cause.message;
        throw new Error(`${url} cannot be reached (${reason}). Check the address, and that it is running.`, { cause });
      });
    let response = await send();
    for (const pause of RETRY_PAUSES_MS) {
      if (!mayRepeat(method, response.status)) break;
      await response.body?.cancel();
      await sleep(pause);
      response = await send();
    }
    return answerOf(url, response);
  };
}
