// Joins each commit that changes what a customer holds. A meter works out one change of its terms by itself, from the
// time that the customer's record notes. So it is written here only if that would give another result: when it has
// missed an earlier change, or when something moves between customers.

import { groupBy, own } from "../../billing/common/collections.ts";
import { canonical } from "../../billing/common/digest.ts";
import { advance, type Conditions, dependsOnPast } from "../../billing/usage/advance.ts";
import type { Meter } from "../../billing/usage/meter.ts";
import { hasAllowanceOf, type MovingParts, takeAllowances, takePacks, withParts } from "../../billing/usage/moving.ts";
import { meterKeysOf, termsOf } from "../../billing/usage/terms.ts";
import type { Commit, Edit } from "../../engine/commit.ts";
import { type CustomerRecord, customers } from "../../pipeline/records/records.ts";
import { storeMetersLater } from "./deploys.ts";
import { meterChangesIn } from "./meter-changes.ts";
import { conditionsOf, hasJournal, type MeterReading, readMeterIn } from "./meters.ts";
import { type Move, movesIn } from "./moves.ts";
import { needsClosing, rewriteMeter } from "./rewrite.ts";

/** One customer's meter, as the commit leaves it. */
interface MeterEdit {
  customerId: string;
  reading: MeterReading;
  meter: Meter;
  /** It must be written, so that a spend which races the commit has to read again. */
  isForced: boolean;
}

/** A catalogue can have more meters than a commit has writes, so from here on one that was never used is left alone. */
const CROWDED_COMMIT = 60;

/** What has come and gone since the last change counts too, since the meter may not have seen it. */
function hasNewTerms({ catalogue, now }: Commit, { before, after }: Edit<CustomerRecord>, key: string): boolean {
  if (before.holdings === after.holdings) return false;
  const termsAt = ({ holdings }: CustomerRecord, at: number): string =>
    canonical(termsOf(catalogue, holdings, key, at));
  const times = new Set([now, own(before.termsChangedAt, key) ?? now]);
  return [...times].some((at) => termsAt(before, at) !== termsAt(after, at));
}

async function newConditions(commit: Commit, customerId: string, key: string): Promise<Conditions> {
  return conditionsOf(commit.catalogue, await commit.peek(customers, customerId), key, commit.now);
}

/** Notes the time of the change, and reads the meter as it was just before. */
async function beginEdit(commit: Commit, customerId: string, key: string): Promise<MeterEdit> {
  const { termsChangedAt } = await commit.touch(customers, customerId);
  const changedAt = Math.max(commit.now, own(termsChangedAt, key) ?? 0);
  await commit.update(customers, customerId, { termsChangedAt: { ...termsChangedAt, [key]: changedAt } });
  const reading = await readMeterIn(commit, customerId, key);
  return { customerId, reading, meter: reading.meter, isForced: false };
}

/** The old owner's period ends first, so that what it counted stays theirs. */
async function takeLeaving(
  commit: Commit,
  key: string,
  from: MeterEdit,
  moves: readonly Move[],
): Promise<MovingParts[]> {
  const packs = moves.map((move) => {
    const [meter, leaving] = takePacks(from.meter, move);
    from.meter = meter;
    return leaving;
  });
  from.meter = advance(from.meter, await newConditions(commit, from.customerId, key));
  return moves.map((move, n) => {
    const [meter, allowances] = takeAllowances(from.meter, move);
    from.meter = meter;
    const isTouched = move.creditKeys.includes(key) || hasAllowanceOf(from.reading.meter, move);
    const hasRoom = from.reading.stored !== undefined || commit.writes().length < CROWDED_COMMIT;
    from.isForced ||= isTouched && hasRoom;
    return { allowances, packs: packs[n] ?? [] };
  });
}

async function finishEdit(commit: Commit, key: string, edit: MeterEdit): Promise<void> {
  const { customerId, reading, isForced } = edit;
  const conditions = await newConditions(commit, customerId, key);
  const meter = advance(edit.meter, conditions);
  const isOfFormat1 = reading.stored !== undefined && !hasJournal(reading.stored);
  const followsByItself = !isOfFormat1 && canonical(advance(reading.asStored, conditions)) === canonical(meter);
  const needsTerms = dependsOnPast(meter) || dependsOnPast(reading.meter);
  const isPostponed = needsTerms && commit.writes().length >= CROWDED_COMMIT;
  if (isPostponed) storeMetersLater(commit, customerId);
  if (isForced || !followsByItself || (needsTerms && !isPostponed)) {
    const notes = { customerVersion: reading.notes.customerVersion + 1 };
    for (const write of rewriteMeter({ customerId, key }, reading, { meter, notes })) commit.write(write);
  } else if (needsClosing({ ...reading, meter })) {
    commit.spawn({ kind: "closePeriods", customerId, key });
  }
}

async function editMeters(commit: Commit, key: string, changed: string[], moves: readonly Move[]): Promise<void> {
  const asked = meterChangesIn(commit).filter((each) => each.key === key);
  const ids = new Set([
    ...changed,
    ...asked.map(({ customerId }) => customerId),
    ...moves.flatMap(({ from, to }) => [from, to]),
  ]);
  const meterEdits = new Map<string, MeterEdit>();
  for (const id of ids) meterEdits.set(id, await beginEdit(commit, id, key));

  const editOf = (id: string): MeterEdit => meterEdits.get(id) as MeterEdit;
  for (const { customerId, change } of asked) {
    const edit = editOf(customerId);
    edit.meter = structuredClone(edit.meter);
    edit.isForced = true;
    change(edit.meter);
  }
  for (const [from, leaving] of groupBy(moves, (move) => move.from)) {
    const parts = await takeLeaving(commit, key, editOf(from), leaving);
    for (const [n, { to }] of leaving.entries()) {
      const edit = editOf(to);
      edit.meter = withParts(edit.meter, parts[n] as MovingParts);
    }
  }
  for (const edit of meterEdits.values()) await finishEdit(commit, key, edit);
}

export async function applyNewTerms(commit: Commit): Promise<void> {
  const moves = movesIn(commit);
  const edits = commit.edits(customers);
  const keys = meterKeysOf(commit.catalogue);
  const changedFor = keys.map((key) => edits.filter((edit) => hasNewTerms(commit, edit, key)).map(({ id }) => id));
  // The commit remembers what it has read, so this spares a round trip for each meter.
  await Promise.all(keys.flatMap((key, n) => changedFor[n]?.map((id) => readMeterIn(commit, id, key))));
  for (const [n, key] of keys.entries()) await editMeters(commit, key, changedFor[n] ?? [], moves);
}
