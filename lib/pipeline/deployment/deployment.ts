// Brings the table into line with the config that was deployed.
import { MINUTE_MS } from "../../billing/common/time.ts";
import { putTask } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { type Singleton, singleton, updateSingleton } from "../../engine/singletons.ts";
import { declareReceivers } from "../delivery/receivers.ts";

export interface Deployment {
  /** The catalogue that was last applied to the stored state. */
  revision: string;
  /** When billhook first ran on this table. What Stripe did before is for a backfill. */
  installedAt: number;
}

export const deployment: Singleton<Deployment | null> = singleton("deployment", null);

/** Functions are replaced one by one, so for a while some still project with the old catalogue. */
const SECOND_PASS_MS = 10 * MINUTE_MS;

const prepared = new WeakSet<Context>();

/** Only ever adds, because during a deploy it may run with the config that is on its way out. */
export async function prepareDeployment(context: Context): Promise<void> {
  if (prepared.has(context)) return;
  const first = { revision: context.settings.catalogue.revision, installedAt: context.clock.now() };
  await updateSingleton(context, deployment, (known) => known ?? first);
  await declareReceivers(context, { withdrawBefore: 0 });
  prepared.add(context);
}

/** Applies a changed catalogue to what is stored, and withdraws receivers that the config no longer declares. */
export async function applyDeployment(context: Context, withdrawBefore: number): Promise<void> {
  const { revision } = context.settings.catalogue;
  const now = context.clock.now();
  await declareReceivers(context, { withdrawBefore });
  await updateSingleton(context, deployment, (known, also) => {
    if (known && known.revision !== revision) {
      also.push(putTask({ kind: "applyCatalogue" }, now), putTask({ kind: "applyCatalogue" }, now + SECOND_PASS_MS));
    }
    return { installedAt: now, ...known, revision };
  });
}
