import { OBJECT_OF_EVENT_TYPE } from "../../billing/stripe/event-types.ts";
import { readEvent } from "../../billing/stripe/read.ts";
import type { Mode } from "../../engine/ports.ts";
import { expiryFrom } from "../../engine/store/keys.ts";
import { type EventEntry, eventOfEntry, type StripeEvent } from "../../engine/ledger.ts";
import { concernKey, type OpenConcern } from "../records/pointers.ts";
import { applyFact } from "../projection/apply-fact.ts";
import { COMPLETED, type Verdict } from "./commit.ts";
import type { Unit } from "../../engine/commit.ts";

function whyForeign({ livemode, account }: StripeEvent, mode: Mode): string | null {
  if (account) return "It belongs to a connected account";
  const eventMode = livemode ? "live" : "test";
  return eventMode === mode ? null : `It is a ${eventMode} event, and this deployment is in ${mode} mode`;
}

export async function applyEvent(unit: Unit, mode: Mode, entry: EventEntry): Promise<Verdict> {
  const event = await eventOfEntry(unit.store, entry);
  const foreign = whyForeign(event, mode);
  if (foreign) {
    const concern: OpenConcern = {
      kind: "foreign_event",
      subjectId: entry.id,
      customerId: null,
      detail: foreign,
      since: unit.now,
    };
    unit.put(concernKey(concern.kind, entry.id), concern, expiryFrom(unit.now));
    return { status: "ignored", error: foreign };
  }
  const read = OBJECT_OF_EVENT_TYPE.has(event.type) ? readEvent(event) : null;
  if (!read) return { status: "ignored", error: "It does not bear on billing state" };
  const { fact, objectType } = read;
  unit.cause = { source: { provider: "stripe", eventId: entry.id, objectId: fact.id, objectType } };
  await applyFact(unit, fact);
  return COMPLETED;
}
