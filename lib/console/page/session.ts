// The page's calls to its server, and what it does after one that changes something.
import { API_PATH, TOKEN_HEADER } from "../protocol.ts";
import { byId } from "./dom.ts";

export type Query = Record<string, string | undefined>;

const TOAST_MS = 6000;
/** The work follows the answer, so the view is drawn again a few times. */
const REDRAWS_MS = [0, 1000, 4000];

export const queryText = (query: Query): string =>
  String(new URLSearchParams(Object.entries(query).filter((pair): pair is [string, string] => !!pair[1])));

/** Moves the token out of the address. Unlike a cookie, this storage is not shared with other ports. */
export function keepToken(): void {
  const [, token] = /^#token=(\w+)$/.exec(location.hash) ?? [];
  if (!token) return;
  localStorage.setItem("token", token);
  history.replaceState(null, "", "#/");
}

async function call<Output>(path: string, init: RequestInit): Promise<Output> {
  const headers = { [TOKEN_HEADER]: localStorage.getItem("token") ?? "" };
  const response = await fetch(API_PATH + path, { ...init, headers }).catch((cause) => {
    throw new Error("The console has stopped. Start it again in the terminal", { cause });
  });
  const body = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(body.error ?? `The API answered ${response.status}`);
  return body;
}

export const get = <Output>(path: string, query: Query = {}): Promise<Output> =>
  call(`${path}?${queryText(query)}`, {});

export const post = <Output>(path: string, body: object = {}): Promise<Output> =>
  call(path, { method: "POST", body: JSON.stringify(body) });

let toastTimer: number | undefined;

export function toast(text: string, tone: "good" | "bad"): void {
  Object.assign(byId("toast"), { textContent: text, className: tone });
  window.clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => byId("toast").replaceChildren(), TOAST_MS);
}

export function redrawSoon(): void {
  for (const ms of REDRAWS_MS) window.setTimeout(() => window.dispatchEvent(new Event("redraw")), ms);
}
