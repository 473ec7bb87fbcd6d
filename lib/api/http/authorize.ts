// Who a request is from, and whether they may make it.
import type { Context } from "../../engine/ports.ts";
import { workingKey } from "../../features/keys/api-keys.ts";
import { type Caller, type CallerKind, isAtLeast } from "../../features/keys/callers.ts";
import { isToken, readToken } from "../../features/keys/tokens.ts";
import { HttpError } from "./failures.ts";
import { type ApiRequest, KEY_HEADER, type Route } from "./route.ts";

const NEEDS: Record<CallerKind, string> = {
  server: "a server key",
  support: "a support key or a server key",
  read: "a read, support or server key",
  token: "a customer's token, or a read, support or server key",
  client: "any key",
};

const unauthenticated = (message: string): HttpError => new HttpError(401, message, { "www-authenticate": "Bearer" });

function presentedKey({ headers }: ApiRequest): string {
  const key = headers[KEY_HEADER] || /^Bearer +(\S+)$/i.exec(String(headers.authorization))?.[1];
  if (typeof key === "string") return key;
  throw unauthenticated(`There is no API key. Send it as "Authorization: Bearer KEY", or in ${KEY_HEADER}`);
}

export async function authenticate(context: Context, request: ApiRequest): Promise<Caller> {
  const presented = presentedKey(request);
  if (isToken(presented)) {
    const claims = await readToken(context, presented);
    if (!claims) throw unauthenticated("The token is not valid, or the key that issued it is revoked");
    if (claims.expiresAt <= context.clock.now()) throw unauthenticated("The token has expired");
    return { kind: "token", keyId: claims.key.id, keyName: claims.key.name, customerId: claims.customerId };
  }
  const key = await workingKey(context, presented);
  if (!key) throw unauthenticated("The API key is unknown or revoked");
  return { kind: key.kind, keyId: key.id, keyName: key.name };
}

export const weakestCallerOf = (route: Route): CallerKind => route.openTo ?? "server";

export const isForBrowsers = (route: Route): boolean => isAtLeast("token", weakestCallerOf(route));

export function authorize(caller: Caller, route: Route): void {
  const weakest = weakestCallerOf(route);
  if (!isAtLeast(caller.kind, weakest)) throw new HttpError(403, `This route needs ${NEEDS[weakest]}`);
}

/** The fields that a caller need not send, and may not send otherwise. */
export const fieldsFixedFor = (caller: Caller): Record<string, string> =>
  caller.customerId === undefined ? {} : { customerId: caller.customerId };
