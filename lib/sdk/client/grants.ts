// Giving a customer something with no payment.

import type { CustomerGrant } from "../../billing/wire/usage.ts";
import { GuapocadoValidationError, requireId, requireText } from "../common/errors.ts";
import type { ClientCore } from "./core.ts";
import { REPEATABLE } from "./request.ts";
import type { GrantsClient } from "./usage-types.ts";

function timeText(time: Date | string | undefined): string | undefined {
  if (!(time instanceof Date)) return time;
  // As JSON it would be null, and the grant would never end.
  if (Number.isNaN(time.getTime())) throw new GuapocadoValidationError("expiresAt is not a valid date");
  return time.toISOString();
}

export function grantsClient({ call, list, customerOf, changing }: ClientCore): GrantsClient {
  return {
    async create(grant): Promise<CustomerGrant> {
      const customerId = customerOf(grant);
      const idempotencyKey = requireText("idempotencyKey", grant.idempotencyKey);
      const input = { ...grant, customerId, idempotencyKey, expiresAt: timeText(grant.expiresAt) };
      return (await changing({ customerId }, call("POST /v1/grants", input, REPEATABLE))).grant;
    },
    list: async (scope) =>
      list("GET /v1/grants", { customerId: customerOf(scope) }, (page) => page.grants, scope?.limit),
    async revoke(id, scope): Promise<CustomerGrant> {
      const customerId = customerOf(scope);
      const input = { id: requireId("id", id), customerId, reason: scope?.reason };
      return (await changing({ customerId }, call("DELETE /v1/grants/:id", input, REPEATABLE))).grant;
    },
  };
}
