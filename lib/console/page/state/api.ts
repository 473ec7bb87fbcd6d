// The page's calls to its server, typed by the route table.
import { encodeCall, type InputOf, type OutputOf } from "../../../api/calls.ts";
import { API_PATH, type ConsoleCall, TOKEN_HEADER } from "../../protocol.ts";

const TIMEOUT_SECONDS = 40;

/** Moves the token out of the address. Unlike a cookie, this storage is not shared with other ports. */
export function keepToken(): boolean {
  const [, token] = /^#token=(\w+)$/.exec(location.hash) ?? [];
  if (!token) return false;
  localStorage.setItem("token", token);
  history.replaceState(null, "", "#/");
  return true;
}

function unanswered(cause: Error): never {
  if (cause.name !== "TimeoutError")
    throw new Error("The console has stopped. Start it again in the terminal", { cause });
  throw new Error(`The API has not answered in ${TIMEOUT_SECONDS} seconds`, { cause });
}

export async function request<Output>(path: string, init: RequestInit = {}): Promise<Output> {
  const headers = { [TOKEN_HEADER]: localStorage.getItem("token") ?? "" };
  const signal = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  const response = await fetch(API_PATH + path, { ...init, headers, signal }).catch(unanswered);
  const body = await response.json().catch(() => undefined);
  if (response.ok && body !== undefined) return body;
  throw new Error(body?.error ?? `The API answered ${response.status}`);
}

export function pathOf<Name extends ConsoleCall>(name: Name, input: InputOf<Name>): string {
  const { path, query } = encodeCall(name, input);
  return query ? `${path}?${query}` : path;
}

export function call<Name extends ConsoleCall>(name: Name, input: InputOf<Name>): Promise<OutputOf<Name>> {
  const { method, body } = encodeCall(name, input);
  return request(pathOf(name, input), { method, body: body ?? null });
}
