// Runs a route that makes a change, and records who made it.

import { isDeepStrictEqual } from "node:util";
import { anonymousMetadata } from "../billing/audit/anonymous.ts";
import { isoFromMs } from "../billing/common/time.ts";
import type { AuditLog } from "../billing/wire/audit.ts";
import { errorReport } from "../engine/error-report.ts";
import { BusyError, RefusedError } from "../engine/refusals.ts";
import { retrying } from "../engine/retrying.ts";
import type { Write } from "../engine/store/store.ts";
import { readRecord } from "../engine/store/tables.ts";
import { auditedStore, type EntryOfCall } from "../features/audit/audited-store.ts";
import { auditDeletes, auditWrites, newAuditId, storeIfNew } from "../features/audit/entries.ts";
import { preparedWithStore } from "../pipeline/deployment/deployment.ts";
import type { PipelineContext } from "../pipeline/projector/features.ts";
import { customers } from "../pipeline/records/records.ts";
import type { AuditRule, Route, RouteCall } from "./http/route.ts";

type Rule = AuditRule<unknown, unknown>;
type Subject = Pick<AuditLog, "resourceId" | "customerId" | "metadata">;

const MAX_METADATA_BYTES = 16 * 1024;

/** The input of a route that declares nothing may hold a secret, so none of it is kept. */
const defaultRule = ({ method, path }: Route): Rule => ({
  action: `request.${method.toLowerCase()}`,
  metadata: () => ({ path }),
  outsideTheTable: true,
});

/** Gives a function that tells what a call is about: before it runs, and again once it has an output. */
function subjectReader({ store }: PipelineContext, rule: Rule, input: unknown): (output: unknown) => Promise<Subject> {
  const fields = input as { id?: string; customerId?: string | null };
  const erased = new Map<string, boolean | undefined>();

  async function mayKeepText(customerId: string | null): Promise<boolean> {
    // Until its customer is known, no erasure would find the entry.
    if (customerId === null) return !rule.customerId && fields.customerId !== null;
    if (!erased.has(customerId)) erased.set(customerId, (await readRecord(store, customers, customerId)).erased);
    return !erased.get(customerId);
  }

  return async (output) => {
    const customerId = (rule.customerId ? rule.customerId(input, output) : fields.customerId) ?? null;
    const resourceId = (rule.resourceId ? rule.resourceId(input, output) : (fields.id ?? customerId)) ?? null;
    const text = JSON.stringify(rule.metadata ? rule.metadata(input, output) : input);
    const isWhole = Buffer.byteLength(text) <= MAX_METADATA_BYTES && (await mayKeepText(customerId));
    return { resourceId, customerId, metadata: isWhole ? JSON.parse(text) : anonymousMetadata(JSON.parse(text)) };
  };
}

function headOf(
  { clock, settings }: PipelineContext,
  rule: Rule,
  call: RouteCall,
): Omit<AuditLog, keyof Subject | "outcome"> {
  const { caller, requestId } = call;
  if (caller.kind !== "server" && caller.kind !== "support") throw new Error(`A ${caller.kind} key may change nothing`);
  const now = clock.now();
  return {
    id: newAuditId(now),
    action: rule.action,
    actorType: "api_key",
    actorId: caller.keyId,
    actorLabel: caller.keyName,
    keyType: caller.kind,
    mode: settings.mode,
    resourceType: rule.action.slice(0, rule.action.indexOf(".")),
    requestId,
    createdAt: isoFromMs(now),
  };
}

/** These answers say that the call did nothing. */
const isRefusal = (error: unknown): boolean => error instanceof RefusedError || error instanceof BusyError;

export async function runAudited(context: PipelineContext, call: RouteCall): Promise<unknown> {
  const { route, input, caller, requestId } = call;
  const rule = route.audit || defaultRule(route);
  const head = headOf(context, rule, call);
  const subjectOf = subjectReader(context, rule, input);
  let stored: AuditLog | undefined;
  const entry: EntryOfCall = {
    async writes(): Promise<Write[]> {
      stored = { ...head, outcome: "succeeded", ...(await subjectOf(undefined)) };
      return auditWrites(stored);
    },
    async writeAhead(): Promise<void> {
      stored = { ...head, outcome: "unknown", ...(await subjectOf(undefined)) };
      await storeIfNew(context, stored);
    },
  };
  const audited = auditedStore(context.store, entry);

  /** Adds what only the end of the call tells. Null takes back an entry that went ahead of no change. */
  async function complete(outcome: AuditLog["outcome"] | null, output: unknown): Promise<void> {
    if (!outcome) return stored?.outcome === "unknown" ? context.store.write(auditDeletes(stored)) : undefined;
    const whole = { ...head, outcome, ...(await subjectOf(output)) };
    if (!audited.hasEntry || !isDeepStrictEqual(whole, stored)) await context.store.write(auditWrites(whole));
  }

  /** The change stands even if this fails, so the caller is not told. */
  const end = (outcome: AuditLog["outcome"] | null, output?: unknown): Promise<void> =>
    retrying(context.clock, () => complete(outcome, output)).catch((error) =>
      context.report(errorReport(`audit of ${rule.action} (request ${requestId})`, error)),
    );

  // Otherwise the deployment's own first write would pass for the call's change.
  const auditedContext = await preparedWithStore(context, audited.store);
  if (rule.outsideTheTable) {
    await entry.writeAhead();
    audited.hasEntry = true;
  }
  try {
    const output = await route.handle(input, auditedContext, caller);
    await end(audited.hasChanged || rule.outsideTheTable ? "succeeded" : null, output);
    return output;
  } catch (error) {
    if (audited.hasChanged) await end("failed");
    else if (!rule.outsideTheTable || isRefusal(error)) await end(null);
    throw error;
  }
}
