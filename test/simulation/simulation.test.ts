import { describe, expect, test } from "vitest";
import { outcomeKey } from "../../lib/engine/ledger.ts";
import { project } from "../../lib/pipeline/projector/project.ts";
import { awsTransports } from "./aws-transports.ts";
import { ONCE, REACHES, SAME_STATE } from "./oracle/guarantees.ts";
import { hasSweeper, type Options, simulate, withoutSweeping } from "./simulate.ts";
import { Dice } from "./world/dice.ts";
import { FAULTS, Faults } from "./world/faults.ts";
import { Loop } from "./world/loop.ts";
import { Worker } from "./world/worker.ts";

const SEEDS = Array.from({ length: 200 }, (_, n) => n + 1);

test("the guarantees hold on 200 seeds, which between them meet every fault, event and kind of receiver", async () => {
  const met = new Set<string>();
  for (const seed of SEEDS) {
    const { violations, injected, events, items } = await simulate(seed);
    expect(violations, `npm run simulate -- --scenario main --from ${seed} --seeds 1 --trace`).toEqual([]);
    for (const fault of Object.keys(injected)) met.add(fault);
    for (const { type, data } of events) met.add(type).add(data.notice?.kind);
    for (const { pk, data } of items) {
      if (pk === "setting#receivers") for (const { kind } of data) met.add(kind);
      else if (pk.startsWith("delivery#")) met.add(data.status).add(data.healUntil && "healed");
      else met.add(data?.task?.kind);
    }
  }
  const expected = [
    ...FAULTS,
    ...["customer", "subscription", "purchase", "invoice", "entitlements", "usage", "dispute"].map(
      (of) => `${of}.updated`,
    ),
    ...["purchase.completed", "dunning", "cancellation", "receipt"],
    ...["http", "function", "bus", "mail", "delivered", "skipped", "healed"],
    ...["refreshList", "applyCatalogue", "fetchLineItems", "replay", "replayDeliveries", "resumeDeliveries"],
    ...["healDeliveries", "sendState", "sendCustomerState"],
  ];
  expect(expected.filter((one) => !met.has(one))).toEqual([]);
});

test.each([3, 4, 5])("seed %i replays exactly, call for call and byte for byte", async (seed) => {
  const play = async () => {
    const calls: string[] = [];
    const { items } = await simulate(seed, { trace: (line) => calls.push(line) });
    return { calls, items };
  };
  const first = await play();
  expect(first.calls.length).toBeGreaterThan(100);
  expect(await play()).toEqual(first);
  expect(first.items).toEqual((await simulate(seed)).items);
});

test.each([
  ["crash before", []],
  ["crash after", ["first"]],
])("after a %s, a worker does nothing more", async (fault, expected) => {
  const [loop, dice] = [new Loop(0), new Dice(1)];
  const worker = new Worker("worker", { loop, dice, faults: new Faults(dice, { [fault]: 1 }) });
  const done: string[] = [];
  const { ending } = worker.start(() =>
    Promise.all([
      worker.call("first", () => done.push("first")).finally(() => done.push("cleanup")),
      worker.sleep(1000).then(() => done.push("later")),
    ]),
  );
  await loop.run(10_000);
  expect(await ending).toEqual({ crashed: true });
  expect(done).toEqual(expected);
});

describe("it catches the removal of", () => {
  async function breaks(rule: string, options: Options, seeds = SEEDS) {
    for (const seed of seeds) {
      if ((await simulate(seed, options)).violations.some((violation) => violation.rule === rule)) return true;
    }
    return false;
  }

  const unconditional = (isAffected: (item) => boolean) => ({
    store: (store) => ({
      ...store,
      write: (writes) =>
        store.write(
          writes.flatMap((write) => {
            if (!isAffected(write.item ?? write.key)) return write;
            if (write.op === "add") return write;
            return write.op === "check" ? [] : { ...write, ifVersion: undefined };
          }),
        ),
    }),
  });

  test("the version check on records", async () => {
    const parts = unconditional(({ pk, sk }) => sk === "record" && !/^(setting|spend)#/.test(pk));
    expect(await breaks(SAME_STATE, { parts })).toBe(true);
  });

  test("the version check on outcomes", async () => {
    const parts = unconditional(({ sk }) => sk === "outcome");
    expect(await breaks("an outcome's events never change", { parts })).toBe(true);
  });

  test("the version check on meters, which stops the twin of a spend", async () => {
    const parts = unconditional(({ sk }) => sk.startsWith("meter#"));
    expect(await breaks(ONCE, { parts })).toBe(true);
  });

  test("the re-enqueue after a crash", async () => {
    async function skippingWhatIsProjected(context, entries) {
      const outcomes = await context.store.get(entries.map(({ id }) => outcomeKey(id)));
      // Tasks are left as they are, since a change made through the API always has its outcome already.
      return project(
        context,
        entries.filter((entry, n) => entry.task || !outcomes[n]),
      );
    }
    const seeds = SEEDS.filter((seed) => !hasSweeper(seed));
    expect(await breaks(REACHES, { parts: { project: skippingWhatIsProjected } }, seeds)).toBe(true);
  });

  test("the sweeper", async () => {
    const parts = { sweep: withoutSweeping };
    expect(await breaks(ONCE, { parts })).toBe(true);
    expect(await breaks(REACHES, { parts })).toBe(true);
  });

  test.each([
    ["invoke", {}],
    ["putEvents", { FailedEntryCount: 0, Entries: [{ EventId: "1" }] }],
  ])("the check for a failure inside the 200 of %s", async (name, success) => {
    const transports = awsTransports((calls) => ({ [name]: (input) => calls[name](input).then(() => success) }));
    expect(await breaks(REACHES, { transports })).toBe(true);
  });
});
