import { startBillhook, type TestOptions } from "billhook/testing";
import { onTestFinished } from "vitest";
import type { Attempt } from "../../lib/engine/ports.ts";
import { owned, read, START } from "./billhook.ts";
import { config } from "./config.ts";

export const HOOK = "https://app.example.com/hook";

/** A system whose HTTP transport is the test's own, so that no attempt leaves the process or takes real time. */
export async function setUpDelivery(changes = {}, options: Partial<TestOptions> = {}) {
  const attempts: (Attempt & { at: number })[] = [];
  const app = { answer: (_attempt: Attempt): number | Promise<number> => 200 };
  async function http(attempt: Attempt) {
    attempts.push({ ...attempt, at: billhook.clock.now() - startedAt });
    const statusCode = await app.answer(attempt);
    return { statusCode, error: statusCode === 200 ? null : `HTTP ${statusCode}`, response: null };
  }
  const billhook = await startBillhook({
    config: { ...config, ...changes },
    now: START,
    transports: { http },
    ...options,
  });
  onTestFinished(() => billhook.close());
  const startedAt = billhook.clock.now();
  return {
    billhook,
    app,
    attempts,
    context: billhook.system.context,
    /** Seconds from the start. */
    times: () => attempts.map(({ at }) => at / 1000),
    register: async (url = HOOK, events: unknown = "*") =>
      (await billhook.api("POST", "/v1/webhook-endpoints/register", { url, events })).body,
    /** Has Stripe record an event that leads to exactly one domain event. */
    newCustomer: (id = "user_1") => billhook.stripe.customer(owned(id), "customer.created"),
    deliveries: async (status: string) =>
      (await read(billhook, `/v1/deliveries?limit=100&status=${status}`)).deliveries,
  };
}
