import * as z from "zod/mini";
import type { AuditLog } from "../../../billing/wire/audit.ts";
import { isAuditId } from "../../../features/audit/entries.ts";
import { listAudit } from "../../../features/audit/list.ts";
import { customerId, nextCursor, paging, text } from "../../http/inputs.ts";
import { mode, type Schema, textOrNull } from "../../http/outputs.ts";
import { route } from "../../http/route.ts";

const auditLog = (): Schema<AuditLog> =>
  z.object({
    id: z.string(),
    action: z.string(),
    actorType: z.literal("api_key"),
    actorId: z.string(),
    actorLabel: z.string(),
    keyType: z.enum(["server", "support"]),
    mode: mode(),
    resourceType: z.string(),
    resourceId: textOrNull(),
    customerId: textOrNull(),
    requestId: z.string(),
    outcome: z.enum(["succeeded", "failed", "unknown"]),
    metadata: z.record(z.string(), z.unknown()),
    createdAt: z.string(),
  });

export const auditRoutes = [
  route({
    method: "GET",
    path: "/v1/audit",
    summary: "Who made each change through the API, newest first. With several filters, a short page may still go on",
    openTo: "read",
    input: () =>
      z.object({
        action: z.optional(text()),
        resourceType: z.optional(text()),
        resourceId: z.optional(text(400)),
        actorId: z.optional(text()),
        customerId: z.optional(customerId()),
        ...paging(isAuditId),
      }),
    output: () => z.object({ logs: z.array(auditLog()), hasMore: z.boolean(), nextCursor: z.optional(z.string()) }),
    async handle({ limit, cursor, ...filter }, { store }) {
      const page = await listAudit(store, filter, { limit, after: cursor });
      const next = nextCursor(page);
      return { logs: page.rows, hasMore: next !== null, ...(next && { nextCursor: next }) };
    },
  }),
];
