// What the two refund routes share: one refund for each idempotency key, and one at a time for each thing.
import type Stripe from "stripe";
import { own } from "../../../billing/common/collections.ts";
import { digest } from "../../../billing/common/digest.ts";
import { MINUTE_MS } from "../../../billing/common/time.ts";
import type { RefundPart } from "../../../billing/selling/refunds.ts";
import type { Refund, RefundInput, RefundMode } from "../../../billing/wire/selling.ts";
import { RefusedError } from "../../../engine/store/errors.ts";
import { readRecord } from "../../../engine/store/tables.ts";
import { commitRequest } from "../../../pipeline/projector/commit.ts";
import type { PipelineContext } from "../../../pipeline/projector/features.ts";
import { payments } from "../../../pipeline/records/records.ts";
import { withStripe } from "../common/stripe-calls.ts";
import { type IntendedPart, isUnsent, type RefundIntent, refunds, refundView } from "./intents.ts";
import { recordSent, sendPart } from "./send.ts";

const MAX_REFUNDS = 25;

export interface RefundPlan {
  parts: RefundPart[];
  currency: string;
  effectiveAt: number;
}

export interface RefundTarget extends Pick<RefundIntent, "kind" | "targetId" | "customerId"> {
  /** Works out what to give back, or refuses. */
  plan(stripe: Stripe, earlier: readonly RefundIntent[]): Promise<RefundPlan>;
}

const anotherUnderWay = (): RefusedError =>
  new RefusedError("conflict", "Another refund of this is under way. Repeat that call, with its idempotencyKey");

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
    await commit.update(refunds, targetId, { intents: [...intents, intent] });
    commit.setTimer({ kind: "finishRefund", targetId, refundId: id }, commit.now + MINUTE_MS);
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

/** Even a refund that has succeeded can fail later, which its event tells. */
async function mayHaveChanged({ store }: PipelineContext, { outcome, paymentId }: IntendedPart): Promise<boolean> {
  if (!outcome || outcome.status === "pending") return true;
  if (outcome.status !== "succeeded") return false;
  const known = own((await readRecord(store, payments, paymentId)).refunds, outcome.stripeRefundId as string);
  return Boolean(known?.failedAt);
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
    } else if (sent.keyError && isNew && index === 0) {
      await dropIntent(context, intent);
      throw sent.keyError;
    } else {
      break;
    }
  }
  return intent;
}

export function requestRefund(
  context: PipelineContext,
  { plan, ...target }: RefundTarget,
  { idempotencyKey, reason }: RefundInput,
  mode: RefundMode,
): Promise<Refund> {
  const id = `ref_${digest(`${target.targetId} ${idempotencyKey}`, 24)}`;
  return withStripe(context, "refunds", async (stripe) => {
    const { intents } = await readRecord(context.store, refunds, target.targetId);
    let intent = intents.find((each) => each.id === id);
    let isNew = false;
    if (!intent) {
      if (intents.some(isUnsent)) throw anotherUnderWay();
      if (intents.length >= MAX_REFUNDS)
        throw new RefusedError("conflict", `This has had ${MAX_REFUNDS} refunds. Make any more in Stripe`);
      const planned = await plan(stripe, intents);
      const parts = planned.parts.map((part) => ({ ...part, outcome: null }));
      const wanted = {
        ...target,
        ...planned,
        id,
        idempotencyKey,
        mode,
        reason: reason ?? null,
        createdAt: context.clock.now(),
        parts,
      };
      intent = await storeIntent(context, wanted, intents.length);
      isNew = intent === wanted;
    }
    if (intent.mode !== mode)
      throw new RefusedError("conflict", `This idempotencyKey was used for a ${intent.mode} refund`);
    return refundView(await advance(context, stripe, intent, isNew), reason);
  });
}
