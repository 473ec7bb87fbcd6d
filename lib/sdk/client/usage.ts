// Spending from meters.
import type { UsageBalance, UsageHold } from "../../billing/wire/usage.ts";
import { GuapocadoError, GuapocadoValidationError, requireId, requireText, requireWhole } from "../common/errors.ts";
import { invalidate, readThrough } from "./adapter.ts";
import type { ClientCore } from "./core.ts";
import type { ConsumeOptions, CustomerScopedOptions } from "./types.ts";
import type { EstimateOptions, HoldOptions, Metered, UsageClient } from "./usage-types.ts";

const REPEATABLE = { repeatable: true };

export function usageClient({ call, list, customerOf, changing, adapter }: ClientCore): UsageClient {
  const meterOf = (key: string, scope?: CustomerScopedOptions): { customerId: string; key: string } => ({
    customerId: customerOf(scope),
    key: requireId("key", key),
  });

  const spending =
    (action: "consume" | "refund" | "record") =>
    async (key: string, amount: number, scope: ConsumeOptions = {}): Promise<UsageBalance> => {
      const meter = meterOf(key, scope);
      const given = scope.idempotencyKey ?? undefined;
      const idempotencyKey = given === undefined ? given : requireText("idempotencyKey", given);
      const input = { ...meter, amount: requireWhole("amount", amount, 1), idempotencyKey };
      return changing(meter, call(`POST /v1/usage/:key/${action}`, input, { repeatable: given !== undefined }));
    };

  async function hold(key: string, amount: number, scope: HoldOptions = {}, holder?: string): Promise<UsageHold> {
    const meter = meterOf(key, scope);
    const idempotencyKey = requireText("idempotencyKey", scope.idempotencyKey ?? crypto.randomUUID());
    const input = {
      ...meter,
      amount: requireWhole("amount", amount, 1),
      idempotencyKey,
      ttlSeconds: scope.ttlSeconds,
      holder,
    };
    return changing(meter, call("POST /v1/usage/:key/holds", input, REPEATABLE));
  }

  async function settle(
    key: string,
    holdId: string,
    amount: number,
    scope?: CustomerScopedOptions,
  ): Promise<UsageBalance> {
    const meter = meterOf(key, scope);
    const input = { ...meter, holdId: requireId("holdId", holdId), amount: requireWhole("amount", amount, 0) };
    return changing(meter, call("POST /v1/usage/:key/holds/:holdId/settle", input, REPEATABLE));
  }

  async function withHold<Result>(
    key: string,
    options: EstimateOptions,
    work: (hold: UsageHold) => Promise<Metered<Result>> | Metered<Result>,
  ): Promise<Result> {
    const estimate = requireWhole("estimate", options?.estimate, 1);
    // A hold pays for one run, so it is refused to any other call that has the same key.
    const holder = options.idempotencyKey ? crypto.randomUUID() : undefined;
    const held = await hold(key, estimate, options, holder);
    // Nothing is set aside for it, and a hold that was settled would not count it.
    if (held.status === "ended") {
      throw new GuapocadoError("The hold with this idempotencyKey has ended. Give each attempt its own key", 409);
    }
    let metered: Metered<Result>;
    try {
      metered = await work(held);
    } catch (error) {
      // If this fails the hold lapses, which also gives it back. The caller needs the work's own error.
      await settle(key, held.holdId, 0, options).catch(() => {});
      throw error;
    }
    const amount = typeof metered?.amount === "number" ? Math.ceil(metered.amount) : Number.NaN;
    if (!Number.isSafeInteger(amount) || metered.amount < 0) {
      // The work was done, so it is not free.
      await settle(key, held.holdId, estimate, options);
      throw new GuapocadoValidationError(
        "The work must give { result, amount }, with an amount from 0. The estimate was spent instead",
      );
    }
    await settle(key, held.holdId, amount, options);
    return metered.result;
  }

  return {
    async balance(key, scope): Promise<UsageBalance> {
      const meter = meterOf(key, scope);
      return readThrough(
        adapter,
        { operation: "usage.balance", ...meter },
        () => adapter.usageBalance?.(meter),
        () => call("GET /v1/usage/:key/balance", meter),
      );
    },
    consume: spending("consume"),
    refund: spending("refund"),
    record: spending("record"),
    async recordBatch(given, options): Promise<{ recorded: number }> {
      const idempotencyKey = requireText("idempotencyKey", options?.idempotencyKey);
      if (!given.length) return { recorded: 0 };
      const records = given.map((record) => ({
        ...meterOf(record.key, record),
        amount: requireWhole("amount", record.amount, 1),
      }));
      const meters = new Map(
        records.map(({ customerId, key }) => [JSON.stringify([customerId, key]), { customerId, key }]),
      );
      const invalidateAll = (): Promise<unknown> =>
        Promise.all([...meters.values()].map((meter) => invalidate(adapter, meter)));
      return call("POST /v1/usage/record", { idempotencyKey, records }, REPEATABLE).finally(invalidateAll);
    },
    hold: (key, amount, scope) => hold(key, amount, scope),
    settle,
    withHold,
    async configure(key, { overageEnabled }, scope): Promise<UsageBalance> {
      const meter = meterOf(key, scope);
      return changing(meter, call("POST /v1/usage/:key/settings", { overageEnabled, ...meter }, REPEATABLE));
    },
    async periods(key, scope): ReturnType<UsageClient["periods"]> {
      const input = { ...meterOf(key, scope), ...(scope?.all && { all: "true" as const }) };
      return list("GET /v1/usage/:key/periods", input, (page) => page.periods, scope?.limit);
    },
  };
}
