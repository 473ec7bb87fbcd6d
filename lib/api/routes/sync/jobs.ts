// What `reconcile` and `backfill` ask of a deployment.

import * as z from "zod/mini";
import { isoFromMs, SECOND_MS } from "../../../billing/common/time.ts";
import { concurrently } from "../../../engine/concurrently.ts";
import { RefusedError } from "../../../engine/refusals.ts";
import { setOpeningCredits } from "../../../features/customers/requests.ts";
import { endOfHistory } from "../../../features/sync/end-of-history.ts";
import { JOB_NAMES, type Job, listFindings, readJob, startJob } from "../../../features/sync/jobs.ts";
import { entitlement, nextCursor, paging, text } from "../../http/inputs.ts";
import { textOrNull } from "../../http/outputs.ts";
import { route } from "../../http/route.ts";
import { requireStripe } from "./connection.ts";
import * as schemas from "./schemas.ts";

function jobView(job: Job): schemas.JobView {
  const { id, name, status, error, phase, read, found, applied } = job;
  const times = { startedAt: isoFromMs(job.startedAt), updatedAt: isoFromMs(job.updatedAt) };
  return { id, name, status, error, phase, since: isoFromMs(job.since * SECOND_MS), ...times, read, found, applied };
}

export const jobRoutes = [
  route({
    method: "POST",
    path: "/v1/stripe/jobs/:name",
    summary: "Start a reconcile or a backfill, join the one that is running, or resume the one that stopped",
    status: 202,
    audit: { action: "job.start", resourceId: (_, output) => output?.job.id },
    input: () =>
      z.object({
        name: z.enum(JOB_NAMES.filter((name) => name !== "catch-up")),
        since: z.optional(
          z.union(
            [z.iso.date(), z.iso.datetime({ offset: true })],
            "expected a date such as 2026-01-31, or a time such as 2026-01-31T09:00:00Z",
          ),
        ),
        deliver: z._default(z.boolean(), false),
        restart: z._default(z.boolean(), false),
      }),
    output: () => z.object({ job: schemas.job() }),
    async handle({ since: given, ...request }, context) {
      await requireStripe(context);
      const since = await endOfHistory(context, given);
      if (since === null && request.name.startsWith("reconcile")) {
        throw new RefusedError("not_configured", 'Stripe is not connected yet. Run "billhook stripe connect"');
      }
      return { job: jobView(await startJob(context, { ...request, since: since ?? 0 })) };
    },
  }),
  route({
    method: "GET",
    path: "/v1/stripe/jobs/:name",
    summary: "The latest job of a name",
    openTo: "read",
    input: () => z.object({ name: z.enum(JOB_NAMES) }),
    output: () => z.object({ job: z.nullable(schemas.job()) }),
    async handle({ name }, { store }) {
      const [job] = await readJob(store, name);
      return { job: job && jobView(job) };
    },
  }),
  route({
    method: "GET",
    path: "/v1/stripe/findings",
    summary: "What a job of the last seven days found",
    openTo: "read",
    input: () => z.object({ jobId: text(), cursor: paging().cursor }),
    output: () => z.object({ findings: z.array(schemas.finding()), nextCursor: textOrNull() }),
    async handle({ jobId, cursor }, { store }) {
      const page = await listFindings(store, jobId, cursor);
      return { findings: page.rows, nextCursor: nextCursor(page) };
    },
  }),
  route({
    method: "POST",
    path: "/v1/opening-balances",
    summary: "Set the credits that customers carry over from another system",
    audit: { action: "opening_balances.set", metadata: ({ balances }) => ({ count: balances.length }) },
    input: () => z.object({ balances: z.array(schemas.openingBalance()).check(z.maxLength(schemas.MAX_BALANCES)) }),
    output: () => z.object({ set: z.number(), unknownCustomerIds: z.array(z.string()) }),
    async handle({ balances }, context) {
      for (const { key } of balances) entitlement(context.settings.catalogue, key, "meter");
      const unknown = new Set<string>();
      await concurrently(balances, 8, async ({ customerId, key, credits }) => {
        if (!(await setOpeningCredits(context, customerId, key, credits)).mentioned) unknown.add(customerId);
      });
      return { set: balances.length, unknownCustomerIds: [...unknown].sort() };
    },
  }),
];
