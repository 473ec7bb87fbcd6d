// The receivers that the config and the construct declare. During a deploy, functions with the old config and the new
// run side by side, and none can tell which it has. So what any of them adds holds for a while against all the others.
import { MINUTE_MS } from "../../billing/common/time.ts";
import { unionOfFilters } from "../../billing/wire/event-filter.ts";
import type { EventFilter } from "../../billing/wire/wire.ts";
import type { Context, Settings } from "../../engine/ports.ts";
import { type Enrolment, enrol, hostOf, type Receiver, updateReceivers, withRegistrations } from "./receivers.ts";

/** Far longer than a deploy takes to replace the functions. */
export const DECLARATION_HOLD_MS = 30 * MINUTE_MS;

type IsHeld = (receiver: Receiver) => boolean;

function declarationsOf({ catalogue, destinations }: Settings): Enrolment[] {
  const from = catalogue.notices?.email?.from;
  return [
    ...catalogue.receivers.map(({ url, ...rest }): Enrolment => ({ ...rest, kind: "http", address: url })),
    ...destinations,
    ...(from ? [{ key: "mail", kind: "mail", address: from, events: ["notice.created"] } as const] : []),
  ];
}

const covers = (filter: EventFilter, other: EventFilter): boolean =>
  filter === "*" || (other !== "*" && other.every((type) => filter.includes(type)));

/** The declaration, changed so that it takes back neither a move nor a type that is still held. */
function keepingWhatIsHeld(held: Receiver[], declaration: Enrolment, now: number): Enrolment {
  const { kind, key } = declaration;
  const hasJustLeft = ({ declared, moved }: Receiver): boolean =>
    declared?.key === key && moved?.from === declaration.address && moved.at > now - DECLARATION_HOLD_MS;
  const address = held.find(hasJustLeft)?.address ?? declaration.address;
  const ofKind = held.filter((each) => each.kind === kind);
  const known = ofKind.find((each) => each.address === address) ?? ofKind.find((each) => each.declared?.key === key);
  return { ...declaration, address, events: unionOfFilters(known?.declared?.events ?? [], declaration.events) };
}

function declare(all: Receiver[], declaration: Enrolment, isHeld: IsHeld, now: number): [Receiver[], Receiver] {
  const declared = all.filter((each) => each.declared !== null);
  const kept = keepingWhatIsHeld(declared.filter(isHeld), declaration, now);
  const [next, enrolled] = enrol(all, "declared", kept, now);
  const before = declared.find(({ id }) => id === enrolled.id);
  const withKey = before ?? declared.find((each) => each.declared?.key === kept.key && hostOf(each) === hostOf(kept));
  const hasMoved = withKey !== undefined && withKey.address !== enrolled.address;
  const hasGained = !before?.declared || !covers(before.declared.events, kept.events);

  const noted: Receiver = {
    ...enrolled,
    ...((hasGained || hasMoved) && { declaredAt: now }),
    ...(hasMoved && { moved: { from: withKey.address, at: now } }),
  };
  return [next.map((each) => (each === enrolled ? noted : each)), noted];
}

/**
 * Adds what these settings declare. What they leave out, be it a receiver, a type or an address, is withdrawn only if
 * it was declared by `withdrawBefore`.
 */
export function declareReceivers(
  context: Context,
  { withdrawBefore }: { withdrawBefore: number },
): Promise<Receiver[]> {
  const isHeld: IsHeld = ({ declaredAt, createdAt }) => (declaredAt ?? createdAt) > withdrawBefore;
  return updateReceivers(context, (stored) => {
    const now = context.clock.now();
    let all = stored;
    const current = new Set<string>();
    for (const declaration of declarationsOf(context.settings)) {
      const [next, { id }] = declare(all, declaration, isHeld, now);
      all = next;
      current.add(id);
    }
    const isDropped = (each: Receiver): boolean => each.declared !== null && !current.has(each.id) && !isHeld(each);
    return all.map((each) => (isDropped(each) ? withRegistrations(each, { declared: null }, now) : each));
  });
}
