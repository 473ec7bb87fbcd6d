// Checks of access, one at a time or several at once.

import type { LimitBalance } from "../../billing/wire/wire.ts";
import { requireId } from "../common/errors.ts";
import { readThrough } from "./adapter.ts";
import type { ClientCore } from "./core.ts";
import { REPEATABLE } from "./request.ts";
import type { GuapocadoClient, GuapocadoContext, GuapocadoContextInput } from "./types.ts";

type AccessClient = Pick<GuapocadoClient, "has" | "limit" | "limits" | "context">;

export function accessClient({ call, customerOf, changing, adapter }: ClientCore): AccessClient {
  async function context(given: GuapocadoContextInput = {}): Promise<GuapocadoContext> {
    const { customerId: named, customer, features = [], usage = [], limits = [], ...included } = given;
    const customerId = customerOf({ customerId: named ?? customer?.id });
    const input = { ...given, customerId };
    const keys = { features: [...features], usage: [...usage], limits: [...limits] };
    const body = { ...included, ...keys, customer: { ...customer, id: customerId } };
    return readThrough(
      adapter,
      { operation: "context", input },
      () => adapter.context?.(input),
      () => call("POST /v1/context", body, REPEATABLE),
    );
  }

  return {
    async has(key, scope): Promise<boolean> {
      const question = { key: requireId("key", key), customerId: customerOf(scope) };
      return readThrough(
        adapter,
        { operation: "has", ...question },
        () => adapter.has?.(question),
        () => call("GET /v1/entitlements/:key/has", question),
      );
    },
    async limit(key, scope): Promise<LimitBalance> {
      const question = { key: requireId("key", key), customerId: customerOf(scope) };
      return readThrough(
        adapter,
        { operation: "limit", ...question },
        () => adapter.limit?.(question),
        () => call("GET /v1/entitlements/:key/limit", question),
      );
    },
    limits: {
      async configure(key, settings, scope): Promise<LimitBalance> {
        const limit = { key: requireId("key", key), customerId: customerOf(scope) };
        const input = { ...settings, ...limit };
        return changing(limit, call("POST /v1/entitlements/:key/limit/settings", input, REPEATABLE));
      },
    },
    context,
  };
}
