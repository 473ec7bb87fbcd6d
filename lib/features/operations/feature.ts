import { isAlarming } from "../../billing/attention/concerns.ts";
import type { Context } from "../../engine/ports.ts";
import type { Feature } from "../../pipeline/projector/features.ts";
import { GRACE_MS } from "../../pipeline/sweeper/cursors.ts";
import { listAttention } from "./attention.ts";

/** Whatever has just appeared may yet resolve itself. */
async function reportAttention(context: Context): Promise<void> {
  const until = context.clock.now() - GRACE_MS;
  const { items } = await listAttention(context, 20);
  const alarming = items.filter(({ kind, since }) => isAlarming(kind) && since <= until);
  context.report({ what: "attention", alarming: alarming.length });
}

export const operations: Feature = { tasks: {}, sweeps: [reportAttention] };
