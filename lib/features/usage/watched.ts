// A spend learns whether any receiver takes `usage.updated` in the same read as its meter.
import { MINUTE_MS } from "../../billing/common/time.ts";
import type { MeterAddress } from "../../billing/usage/meter.ts";
import { filterTakes } from "../../billing/wire/event-filter.ts";
import type { EventFilter } from "../../billing/wire/wire.ts";
import type { Context, Secrets } from "../../engine/ports.ts";
import { anyTakes, type Receiver, receivers } from "../../pipeline/delivery/receivers.ts";
import { usageFlagKey } from "../../pipeline/delivery/usage-flags.ts";
import { type MeterReading, meterOf, readAccount } from "./meters.ts";

/** By deployment, what this process last learned from the registry or a flag. */
const answers = new WeakMap<Secrets, { isWatched: boolean; until: number }>();

const takesUsage = ({ events }: { events: EventFilter }): boolean => filterTakes(events, "usage.updated");

/** A process reads the registry once a minute. In between it trusts a yes, and checks a no against a flag. */
export async function readForWriting(
  context: Context,
  { customerId, key }: MeterAddress,
): Promise<{ reading: MeterReading; isWatched: boolean }> {
  const { settings, secrets, clock } = context;
  const known = answers.get(secrets);
  const isFresh = known !== undefined && clock.now() < known.until;
  const isDeclared = [...settings.catalogue.receivers, ...settings.destinations].some(takesUsage);
  const isCertain = isDeclared || (isFresh && known.isWatched);
  const source = isFresh ? usageFlagKey(customerId) : receivers.key;
  const account = await readAccount(context, customerId, [key], isCertain ? [] : [source]);
  const reading = meterOf(account, key);
  if (isCertain) return { reading, isWatched: true };

  const data = account.extra[0]?.data;
  const isWatched = isFresh ? data === true : anyTakes((data ?? []) as Receiver[], "usage.updated");
  if (isWatched || !isFresh) answers.set(secrets, { isWatched, until: account.now + MINUTE_MS });
  return { reading, isWatched };
}
