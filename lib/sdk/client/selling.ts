// Plans, checkout, plan changes, refunds and contracts.

import type { Contract, Plan, Refund, RefundInput } from "../../billing/wire/selling.ts";
import { GuapocadoError, requireId, requireText } from "../common/errors.ts";
import { invalidate, readThrough } from "./adapter.ts";
import type { ClientCore } from "./core.ts";
import { REPEATABLE } from "./request.ts";
import type { SellingClient } from "./selling-types.ts";

export function sellingClient({ call, customerOf, changing, adapter }: ClientCore): SellingClient {
  /** Only the answer says whose it was, so after a failure the customer's next event is what refreshes a cache. */
  async function refund(things: "purchases" | "subscriptions", id: string, input: RefundInput): Promise<Refund> {
    const body = {
      ...input,
      id: requireId("id", id),
      idempotencyKey: requireText("idempotencyKey", input?.idempotencyKey),
    };
    const answer = await call(`POST /v1/${things}/:id/refunds`, body, REPEATABLE);
    await invalidate(adapter, { customerId: answer.refund.customerId });
    return answer.refund;
  }

  return {
    plans: {
      list(): Promise<Plan[]> {
        const remote = async (): Promise<Plan[]> => (await call("GET /v1/plans", {})).plans;
        return readThrough(adapter, { operation: "plans.list" }, () => adapter.plans?.(), remote);
      },
    },
    checkout: { create: async (session) => call("POST /v1/checkout", { ...session, customerId: customerOf(session) }) },
    portal: {
      create: async (session) => call("POST /v1/portal", { ...session, customerId: customerOf(session) }, REPEATABLE),
    },
    subscription: {
      change: async (planKey, options) => {
        const customerId = customerOf(options);
        return changing(
          { customerId },
          call("POST /v1/subscriptions/change", { ...options, planKey, customerId }, REPEATABLE),
        );
      },
      preview: async (planKey, options) =>
        call(
          "POST /v1/subscriptions/change/preview",
          { ...options, planKey, customerId: customerOf(options) },
          REPEATABLE,
        ),
      cancel: async (options) => {
        const customerId = customerOf(options);
        return changing({ customerId }, call("POST /v1/subscriptions/cancel", { ...options, customerId }, REPEATABLE));
      },
      resume: async (options) => {
        const customerId = customerOf(options);
        return changing({ customerId }, call("POST /v1/subscriptions/resume", { ...options, customerId }, REPEATABLE));
      },
      refund: (id, input) => refund("subscriptions", id, input),
    },
    purchases: { refund: (id, input) => refund("purchases", id, input) },
    contracts: {
      async get(options): Promise<Contract | null> {
        try {
          return (await call("GET /v1/contracts", { customerId: customerOf(options) })).contract;
        } catch (error) {
          if (error instanceof GuapocadoError && error.status === 404) return null;
          throw error;
        }
      },
      async set(terms, options): Promise<Contract> {
        // So that what `get` gave can be changed and set again.
        const { id: _id, createdAt: _createdAt, updatedAt: _updatedAt, ...given } = terms as Contract;
        const customerId = customerOf(options);
        const setting = call("PUT /v1/contracts", { ...given, customerId }, REPEATABLE);
        return (await changing({ customerId }, setting)).contract;
      },
      delete: async (options) => {
        const customerId = customerOf(options);
        return changing({ customerId }, call("DELETE /v1/contracts", { customerId }, REPEATABLE));
      },
    },
  };
}
