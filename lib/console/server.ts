// Serves the console's page, and makes its API calls for it, so that the key stays in this process.
import { timingSafeEqual } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { ApiRequest, ApiResponse } from "../api/http/route.ts";
import { own } from "../billing/common/collections.ts";
import { digest } from "../billing/common/digest.ts";
import type { Handler } from "../local/server.ts";
import { PACKAGE_ROOT } from "../package-root.ts";
import type { Outbox } from "./outbox.ts";
import { type About, API_PATH, CONSOLE_CALLS, CONSOLE_PATH, MAIL_PATH, TOKEN_HEADER } from "./protocol.ts";

export interface ConsoleOptions {
  /** Passes a request on to the deployment's API, with the key. */
  forward: Handler;
  about: About;
  /** Loopback is open to every user of the machine, so the page must show this. It comes in the printed link. */
  token: string;
  outbox?: Outbox;
}

const ASSETS = {
  "index.html": "text/html; charset=utf-8",
  "app.js": "text/javascript; charset=utf-8",
  "app.css": "text/css; charset=utf-8",
  "icon.svg": "image/svg+xml",
};

const ALLOWED = CONSOLE_CALLS.map((name) => new RegExp(`^${name.replace(":id", "[\\w-]+")}$`));

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
};

const answer = (status: number, body: string, type = "application/json"): ApiResponse => ({
  status,
  headers: { ...HEADERS, "content-type": type },
  body,
});

const refusal = (status: number, error: string): ApiResponse => answer(status, JSON.stringify({ error }));

export const consoleLink = (url: string, token: string): string => `${url}${CONSOLE_PATH}#token=${token}`;

export const isForConsole = ({ path }: ApiRequest): boolean => path === "/" || `${path}/`.startsWith(CONSOLE_PATH);

async function serveAsset({ method, path }: ApiRequest): Promise<ApiResponse> {
  if (!path.startsWith(CONSOLE_PATH)) return { status: 302, headers: { ...HEADERS, location: CONSOLE_PATH }, body: "" };
  const name = path.slice(CONSOLE_PATH.length) || "index.html";
  const type = method === "GET" && own(ASSETS, name);
  if (!type) return refusal(404, "There is no such page");
  return answer(200, await readFile(new URL(`dist/console/${name}`, PACKAGE_ROOT), "utf8"), type);
}

/** A template can hold any markup, so the page gets an origin of its own and runs no script. */
const MAIL_POLICY =
  "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src https: data:; form-action 'none'; frame-ancestors 'none'";

function serveMail({ outbox }: ConsoleOptions, { path }: ApiRequest): ApiResponse {
  const mail = outbox?.mail.find(({ id }) => MAIL_PATH + id === path);
  if (!mail) return refusal(404, "There is no such mail. It is kept only until billhook dev stops");
  const page = answer(200, mail.html, ASSETS["index.html"]);
  // A browser refuses a sandboxed page that also isolates itself from its opener.
  const changed = { "content-security-policy": MAIL_POLICY, "cross-origin-opener-policy": "unsafe-none" };
  return { ...page, headers: { ...page.headers, ...changed } };
}

const isSame = (a: string, b: string): boolean =>
  timingSafeEqual(Buffer.from(digest(a, 64)), Buffer.from(digest(b, 64)));

async function serveApi({ forward, about, token, outbox }: ConsoleOptions, request: ApiRequest): Promise<ApiResponse> {
  const { host, origin = `http://${host}`, [TOKEN_HEADER]: shown = "" } = request.headers;
  if (origin !== `http://${host}`) return refusal(403, "Another site cannot use the console");
  if (!isSame(String(shown), token))
    return refusal(
      401,
      "Open the link that billhook printed in the terminal. Each start of billhook console prints a new one",
    );
  const path = request.path.slice(API_PATH.length);
  if (path === "/about") return answer(200, JSON.stringify({ ...about, ...(outbox && { hasOutbox: true }) }));
  if (path === "/mail" && outbox) return answer(200, JSON.stringify({ mail: outbox.mail }));
  if (!ALLOWED.some((route) => route.test(`${request.method} ${path}`))) {
    return refusal(403, "The console does not do that. Use the CLI");
  }
  return forward({ ...request, path, headers: {} }).then(
    ({ status, body }) => answer(status, body),
    (error) => refusal(502, error.message),
  );
}

export function createConsole(options: ConsoleOptions): Handler {
  return async (request) => {
    // A site can point its own name at loopback, but the browser still sends that name.
    if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(String(request.headers.host))) {
      return refusal(403, "The console answers only as 127.0.0.1 or localhost");
    }
    if (request.path.startsWith(MAIL_PATH)) return serveMail(options, request);
    return request.path.startsWith(`${API_PATH}/`) ? serveApi(options, request) : serveAsset(request);
  };
}
