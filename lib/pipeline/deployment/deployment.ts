// Brings the table into line with the config that was deployed.

import { MINUTE_MS } from "../../billing/common/time.ts";
import type { ReadingSince } from "../../billing/purchases/sale.ts";
import { putTask } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { readSingleton, type Singleton, singleton, updateSingleton } from "../../engine/singletons.ts";
import { FORMAT_VERSION } from "../../engine/store/format.ts";
import type { ReadStore, Store } from "../../engine/store/store.ts";
import { declareReceivers } from "../delivery/declarations.ts";

export interface Deployment {
  /** The catalogue that was last applied to the stored state. */
  revision: string;
  /** When billhook first ran on this table. What Stripe did before is for a backfill. */
  installedAt: number;
  /** When a release first ran that reads purchases from invoices and PaymentIntents. Format 1 did not. */
  readsPaymentsSince?: number;
  /** Releases of an earlier format can no longer project. It is raised when the rebuilds of an upgrade begin. */
  format?: number;
}

export const deployment: Singleton<Deployment | null> = singleton("deployment", null);

/** Functions are replaced one by one, so for a while some still project with the old catalogue. */
const SECOND_PASS_MS = 10 * MINUTE_MS;

const prepared = new WeakSet<Context>();

/** The record as a release leaves it the first time that it runs. */
function adopted({ settings, clock }: Context, known: Deployment | null): Deployment {
  const now = clock.now();
  const installed = known ?? { revision: settings.catalogue.revision, installedAt: now, format: FORMAT_VERSION };
  return { readsPaymentsSince: now, ...installed };
}

/** In epoch milliseconds. An invoice or a PaymentIntent that was paid earlier counts as backfilled. */
export async function readingSince(store: ReadStore): Promise<ReadingSince> {
  const known = await readSingleton(store, deployment);
  if (known?.readsPaymentsSince === undefined)
    throw new Error("The deployment must be prepared before anything is projected");
  return { installedAt: known.installedAt, readsPaymentsSince: known.readsPaymentsSince };
}

/** Only ever adds, because during a deploy it may run with the config that is on its way out. */
export async function prepareDeployment(context: Context): Promise<void> {
  if (prepared.has(context)) return;
  await updateSingleton(context, deployment, (known) => adopted(context, known));
  await declareReceivers(context, { withdrawBefore: 0 });
  prepared.add(context);
}

/** Prepares the deployment through the context's own store, and gives a copy with `store` that does not do so again. */
export async function preparedWithStore<Copied extends Context>(context: Copied, store: Store): Promise<Copied> {
  await prepareDeployment(context);
  const copy = { ...context, store };
  prepared.add(copy);
  return copy;
}

/** Whether an earlier release began this table, and may still project on it. */
export async function isOfEarlierFormat(store: ReadStore): Promise<boolean> {
  return (await readSingleton(store, deployment))?.format !== FORMAT_VERSION;
}

export async function raiseFormat(context: Context): Promise<void> {
  await updateSingleton(context, deployment, (known) => ({ ...adopted(context, known), format: FORMAT_VERSION }));
}

/** Applies the catalogue to what is stored, if it has changed. */
export async function applyRevision(context: Context): Promise<void> {
  const { revision } = context.settings.catalogue;
  const now = context.clock.now();
  await updateSingleton(context, deployment, (known, also) => {
    if (known && known.revision !== revision) {
      also.push(putTask({ kind: "applyCatalogue" }, now), putTask({ kind: "applyCatalogue" }, now + SECOND_PASS_MS));
    }
    return { ...adopted(context, known), revision };
  });
}
