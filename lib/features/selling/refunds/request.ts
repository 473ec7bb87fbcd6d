// What the two refund routes share: one refund for each idempotency key, and one at a time for each thing.

import type Stripe from "stripe";
import { digest } from "../../../billing/common/digest.ts";
import { MINUTE_MS } from "../../../billing/common/time.ts";
import type { Refund, RefundInput, RefundMode } from "../../../billing/wire/selling.ts";
import type { Commit } from "../../../engine/commit.ts";
import { RefusedError } from "../../../engine/refusals.ts";
import { refOf } from "../../../engine/store/keys.ts";
import { readRecord } from "../../../engine/store/tables.ts";
import { commitRequest } from "../../../pipeline/projector/commit.ts";
import type { PipelineContext } from "../../../pipeline/projector/features.ts";
import { customers } from "../../../pipeline/records/records.ts";
import { fileAlias } from "../../search/aliases.ts";
import { conflict } from "../common/refusals.ts";
import { withStripe } from "../common/stripe-calls.ts";
import { watchForFailure } from "./failures.ts";
import {
  type AskedRefund,
  hasFailed,
  type IntendedPart,
  isUnsent,
  type RefundIntent,
  type RefundPlan,
  refunds,
  refundView,
  setEnding,
} from "./intents.ts";
import { recordSent, sendPart } from "./send.ts";

const MAX_REFUNDS = 25;

export interface RefundTarget extends Pick<RefundIntent, "kind" | "targetId" | "customerId"> {
  /** Works out what to give back, or refuses. */
  plan(stripe: Stripe, asked: AskedRefund): Promise<RefundPlan>;
}

const anotherUnderWay = (): RefusedError =>
  conflict("Another refund of this is under way. Repeat that call, with its idempotencyKey");

export function intentOf(asked: AskedRefund, plan: RefundPlan, createdAt: number): RefundIntent {
  return { ...asked, ...plan, parts: plan.parts.map((part) => ({ ...part, outcome: null })), createdAt };
}

export async function addIntent(commit: Commit, intent: RefundIntent): Promise<void> {
  const { id, targetId } = intent;
  const { intents } = await commit.read(refunds, targetId);
  await commit.update(refunds, targetId, { intents: [...intents, intent] });
  await setEnding(commit, targetId, null);
  await watchForFailure(commit, intent);
  fileAlias(commit, id, refOf(customers.kind, intent.customerId));
  commit.setTimer({ kind: "finishRefund", targetId, refundId: id }, commit.now + MINUTE_MS);
}

/** A repeat that came in between has stored it already, and then that one stands. */
async function storeIntent(
  context: PipelineContext,
  intent: RefundIntent,
  earlierCount: number,
): Promise<RefundIntent> {
  const { id, targetId } = intent;
  const { result } = await commitRequest(context, async (commit) => {
    const { intents } = await commit.read(refunds, targetId);
    const stored = intents.find((each) => each.id === id);
    if (stored) return stored;
    if (intents.length !== earlierCount) throw anotherUnderWay();
    await addIntent(commit, intent);
    return intent;
  });
  return result;
}

/** So that a caller who was told that the key cannot refund is not surprised by a refund later. */
async function dropIntent(context: PipelineContext, { id, targetId }: RefundIntent): Promise<void> {
  await commitRequest(context, async (commit) => {
    const { intents } = await commit.read(refunds, targetId);
    await commit.update(refunds, targetId, { intents: intents.filter((each) => each.id !== id) });
  });
}

async function mayHaveChanged({ store }: PipelineContext, part: IntendedPart): Promise<boolean> {
  const status = part.outcome?.status ?? "pending";
  return status === "pending" || (status === "succeeded" && (await hasFailed(store, part)));
}

async function advance(
  context: PipelineContext,
  stripe: Stripe,
  stored: RefundIntent,
  isNew: boolean,
): Promise<RefundIntent> {
  let intent = stored;
  for (const [index, part] of stored.parts.entries()) {
    if (!(await mayHaveChanged(context, part))) continue;
    const sent = await sendPart(stripe, context.clock, intent, index, isNew);
    if (sent.result !== "later") {
      intent = (await commitRequest(context, (commit) => recordSent(commit, stored, index, sent))).result;
    } else if (sent.keyError && isNew && index === 0 && intent.kind === "purchase") {
      // A subscription has been ended by now, so its refund is owed and stays.
      await dropIntent(context, intent);
      throw sent.keyError;
    } else {
      break;
    }
  }
  return intent;
}

/** `isNew` is false if a call with the same key has stored it, even while this one was planning. */
async function findOrStore(
  context: PipelineContext,
  asked: AskedRefund,
  plan: () => Promise<RefundPlan>,
): Promise<{ intent: RefundIntent; isNew: boolean }> {
  const readIntents = async (): Promise<RefundIntent[]> =>
    (await readRecord(context.store, refunds, asked.targetId)).intents;
  const earlier = await readIntents();
  const known = earlier.find(({ id }) => id === asked.id);
  if (known) return { intent: known, isNew: false };
  if (earlier.some(isUnsent)) throw anotherUnderWay();
  if (earlier.length >= MAX_REFUNDS) throw conflict(`This has had ${MAX_REFUNDS} refunds. Make any more in Stripe`);
  try {
    const wanted = intentOf(asked, await plan(), context.clock.now());
    const intent = await storeIntent(context, wanted, earlier.length);
    return { intent, isNew: intent === wanted };
  } catch (error) {
    // There may be nothing left to refund because a copy of this call has just refunded it.
    const twin = error instanceof RefusedError && (await readIntents()).find(({ id }) => id === asked.id);
    if (twin) return { intent: twin, isNew: false };
    throw error;
  }
}

export function requestRefund(
  context: PipelineContext,
  { plan, ...target }: RefundTarget,
  { idempotencyKey, reason }: RefundInput,
  mode: RefundMode,
): Promise<Refund> {
  const id = `ref_${digest(`${target.targetId} ${idempotencyKey}`, 24)}`;
  const asked = { ...target, id, idempotencyKey, mode, reason: reason ?? null };
  return withStripe(context, "refunds", async (stripe) => {
    const { intent, isNew } = await findOrStore(context, asked, () => plan(stripe, asked));
    if (intent.mode !== mode) throw conflict(`This idempotencyKey was used for a ${intent.mode} refund`);
    return refundView(await advance(context, stripe, intent, isNew), reason);
  });
}
