import { OBJECT_OF_EVENT_TYPE } from "../../billing/stripe/event-types.ts";
import { readEvent } from "../../billing/stripe/read.ts";
import type { Commit } from "../../engine/commit.ts";
import { COMPLETED, type EventEntry, eventOfEntry, type StripeEvent, type Verdict } from "../../engine/ledger.ts";
import type { Mode } from "../../engine/ports.ts";
import { expiryFrom } from "../../engine/store/keys.ts";
import { applyFact } from "../projection/apply-fact.ts";
import { concernKey, type OpenConcern } from "../records/pointers.ts";

function whyForeign({ livemode, account }: StripeEvent, mode: Mode): string | null {
  if (account) return "It belongs to a connected account";
  const eventMode = livemode ? "live" : "test";
  return eventMode === mode ? null : `It is a ${eventMode} event, and this deployment is in ${mode} mode`;
}

export async function applyEvent(commit: Commit, mode: Mode, entry: EventEntry): Promise<Verdict> {
  const event = await eventOfEntry(commit.store, entry);
  const foreign = whyForeign(event, mode);
  if (foreign) {
    const concern: OpenConcern = {
      kind: "foreign_event",
      subjectId: entry.id,
      customerId: null,
      detail: foreign,
      since: commit.now,
    };
    commit.put(concernKey(concern.kind, entry.id), concern, expiryFrom(commit.now));
    return { status: "ignored", error: foreign };
  }
  const read = OBJECT_OF_EVENT_TYPE.has(event.type) ? readEvent(event) : null;
  if (!read) return { status: "ignored", error: "It does not bear on billing state" };
  const { fact, objectType } = read;
  commit.cause = { source: { provider: "stripe", eventId: entry.id, objectId: fact.id, objectType } };
  await applyFact(commit, fact);
  return COMPLETED;
}
