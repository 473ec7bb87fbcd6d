import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { isDecided, latest, observe } from "../../lib/billing/facts/history.ts";

let ids = 0;
const seen = (at, before, value, rank = 0) => ({
  eventId: `evt_${ids++}`,
  at,
  rank,
  state: { value },
  before: before === "new" || before === null ? before : { value: before },
});
const fold = (observations) => observations.reduce(observe, null);
const permutations = (items) =>
  items.length < 2
    ? [items]
    : items.flatMap((item, n) => permutations(items.toSpliced(n, 1)).map((rest) => [item, ...rest]));

describe("the latest state, in every order", () => {
  it.each([
    ["a later second wins", [seen(1, "new", "a"), seen(3, null, "c"), seen(2, null, "b", 9)], "c"],
    ["a higher rank wins within a second", [seen(1, "a", "b"), seen(1, null, "ended", 1)], "ended"],
    ["creation comes first", [seen(1, "new", "a"), seen(1, null, "b")], "b"],
    ["changes chain", [seen(1, "a", "b"), seen(1, "b", "c"), seen(1, "c", "d")], "d"],
    ["an undo ends as the second began", [seen(1, "new", "a"), seen(2, "a", "b"), seen(2, "b", "a")], "a"],
    ["an undo in the second of creation", [seen(1, "new", "b"), seen(1, "b", "a"), seen(1, "a", "b")], "b"],
    ["each event id is one link", [seen(1, "a", "b"), seen(1, "b", "a"), seen(1, "a", "b")], "b"],
    [
      "an undo after an undo",
      [seen(1, null, "b"), seen(2, "b", "a"), seen(2, "a", "b"), seen(3, "b", "a"), seen(3, "a", "b")],
      "b",
    ],
    ["a reminder beside a change", [seen(1, null, "a"), seen(1, "a", "b")], "b"],
    ["past a missing link", [seen(1, "new", "a"), seen(2, "a", "b"), seen(2, "c", "d")], "d"],
  ])("%s", (_, observations, value) => {
    for (const order of permutations(observations)) {
      expect([latest(fold(order)).value, isDecided(fold(order))]).toEqual([value, true]);
    }
  });

  it("makes the same pick in every order when it cannot know, and says so", () => {
    const histories = permutations([seen(1, "a", "b"), seen(1, "b", "a")]).map(fold);
    expect(histories.map(isDecided)).toEqual([false, false]);
    expect(latest(histories[0])).toEqual(latest(histories[1]));
  });
});

describe("generated histories", () => {
  const steps = fc.array(
    fc.record({ value: fc.constantFrom("a", "b", "c", "d"), waits: fc.boolean(), silent: fc.boolean() }),
    { maxLength: 11 },
  );
  const withOrder = (observations) =>
    fc.tuple(
      fc.constant(observations),
      fc.shuffledSubarray([...observations, ...observations], { minLength: observations.length * 2 }),
    );

  it("end in the true last state, permuted and repeated", () => {
    const truthful = steps.map((changes) => {
      const observations = [seen(0, "new", "a")];
      for (const { value, waits, silent } of changes) {
        const { at, state } = observations.at(-1);
        observations.push(
          silent ? seen(at + Number(waits), null, state.value) : seen(at + Number(waits), state.value, value),
        );
      }
      return observations;
    });
    fc.assert(
      fc.property(truthful.chain(withOrder), ([inOrder, arrived]) => {
        expect(latest(fold(arrived))).toEqual(inOrder.at(-1).state);
      }),
      { seed: 1, numRuns: 2000 },
    );
  });

  it("are stored alike in every order, even when the events contradict each other", () => {
    const value = fc.constantFrom("a", "b", "c");
    const any = fc.tuple(fc.nat(9), fc.option(value), value, fc.nat(1)).map((fields) => seen(...fields));
    fc.assert(
      fc.property(fc.array(any, { minLength: 1, maxLength: 20 }).chain(withOrder), ([inOrder, arrived]) => {
        expect(fold(arrived)).toEqual(fold(inOrder));
      }),
      { seed: 2, numRuns: 1000 },
    );
  });

  it("stay the same size however long they get", () => {
    const sizeAfter = (count) =>
      JSON.stringify(fold(Array.from({ length: count }, (_, n) => seen(10_000 + n, "a", "b")))).length;
    expect(sizeAfter(5000)).toBe(sizeAfter(50));
  });
});
