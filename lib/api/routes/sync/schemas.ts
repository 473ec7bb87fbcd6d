// The shapes that these routes take and give.

import * as z from "zod/mini";
import type { Loser } from "../../../features/sync/config-preview.ts";
import type { ConnectionState } from "../../../features/sync/connection.ts";
import type { AccountReport } from "../../../features/sync/inspect.ts";
import { type Finding, JOB_NAMES, JOB_STATUSES, type Job, PROBLEMS } from "../../../features/sync/jobs.ts";
import { REBUILD_STATUSES, type RebuildProgress } from "../../../pipeline/deployment/rebuild-progress.ts";
import { customerId, text } from "../../http/inputs.ts";
import { mode, type Schema, textOrNull } from "../../http/outputs.ts";

export interface JobView extends Pick<Job, "id" | "name" | "status" | "error" | "read" | "found" | "applied"> {
  phase: string | null;
  since: string;
  startedAt: string;
  updatedAt: string;
}

export interface OpeningBalance {
  customerId: string;
  key: string;
  credits: number;
}

/** This many fit in a request's body, whatever their ids. */
export const MAX_BALANCES = 40;

const names = (): Schema<string[]> => z.array(z.string());
const counts = (): Schema<Record<string, number>> => z.record(z.string(), z.number());

export const connection = (): Schema<ConnectionState> =>
  z.object({
    mode: mode(),
    signingSecrets: z.number(),
    endpointId: textOrNull(),
    apiKeyEnding: textOrNull(),
    billsOverage: z.boolean(),
    now: z.string(),
  });

export const account = (): Schema<AccountReport> =>
  z.object({
    error: textOrNull(),
    missingPermissions: names(),
    endpoints: z.nullable(
      z.array(
        z.object({
          id: z.string(),
          url: z.string(),
          isEnabled: z.boolean(),
          eventTypes: names(),
          apiVersion: textOrNull(),
          created: z.number(),
          isManaged: z.boolean(),
        }),
      ),
    ),
    unlistedPrices: names(),
  });

export const job = (): Schema<JobView> =>
  z.object({
    id: z.string(),
    name: z.enum(JOB_NAMES),
    status: z.enum(JOB_STATUSES),
    error: textOrNull(),
    phase: textOrNull(),
    since: z.string(),
    startedAt: z.string(),
    updatedAt: z.string(),
    read: counts(),
    found: counts(),
    applied: z.number(),
  });

export const finding = (): Schema<Finding> =>
  z.object({ problem: z.enum(PROBLEMS), id: z.string(), detail: textOrNull() });

export const openingBalance = (): Schema<OpeningBalance> =>
  z.object({ customerId: customerId(), key: text(200), credits: z.int().check(z.minimum(0)) });

/** The part of a parsed config that access depends on. The CLI has validated it in full, so every field is kept. */
export function rules(): Schema<unknown> {
  const allowance = z.looseObject({ included: z.union([z.number(), z.literal("unlimited")]) });
  const product = z.looseObject({
    key: z.string(),
    pricing: z.optional(z.looseObject({ currency: z.optional(z.string()) })),
    stripe: z.optional(z.record(z.string(), names())),
    entitlements: z.record(z.string(), z.union([z.boolean(), allowance])),
  });
  return z.object({
    revision: text(),
    entitlements: z.record(z.string(), z.looseObject({ type: z.enum(["feature", "meter", "limit"]) })),
    products: z.array(product).check(z.maxLength(1000)),
    defaultProduct: textOrNull(),
    identity: z.object({ metadataKeys: names(), clientReferenceId: z.boolean() }),
    access: z.object({ graceDays: z.number(), whilePaused: z.boolean() }),
  });
}

export const rebuild = (): Schema<RebuildProgress> =>
  z.object({ name: z.string(), status: z.enum(REBUILD_STATUSES), done: z.number(), failed: z.number() });

export function loser(): Schema<Loser> {
  const amount = z.union([z.boolean(), z.number()]);
  return z.object({
    customerId: textOrNull(),
    isStandIn: z.boolean(),
    losses: z.array(z.object({ key: z.string(), before: amount, after: z.nullable(amount) })),
  });
}
