import { expect, test, vi } from "vitest";
import { features } from "../../../lib/api/features.ts";
import { UnavailableError } from "../../../lib/engine/store/errors.ts";
import { isRebuilding, readRebuilds } from "../../../lib/pipeline/deployment/rebuild-progress.ts";
import { customers } from "../../../lib/pipeline/records/records.ts";
import { MINUTE, read } from "../../support/billhook.ts";
import { setUpProjector } from "./support.ts";

/** More than two pages. */
const CUSTOMERS = 200;

async function start() {
  const made = await setUpProjector();
  const { billhook, newCustomer } = made;
  for (let n = 0; n < CUSTOMERS; n++) newCustomer(`user_${n}`);
  await billhook.send(undefined, { atOnce: true });
  return { ...made, progress: () => readRebuilds(billhook.system.context.store) };
}

const rebuild = (name: string, run) => ({ name, table: customers, run });

test("a new table has nothing to rebuild", async () => {
  const { billhook, progress } = await start();
  await billhook.advance(10 * MINUTE);
  expect(await progress()).toEqual([]);
});

test("a release's rebuilds run by themselves, once, in order, each with its follow-ups before the next", async () => {
  const { billhook, release, progress } = await start();
  const steps = [];
  const followUp = (commit, { depth }) => {
    steps.push(`follow-up of ${commit.cause.rebuild}`);
    if (depth < 8) commit.spawn({ kind: "followUp", depth: depth + 1 });
  };
  const first = (commit, id) => {
    steps.push(`first ${id}`);
    commit.spawn({ kind: "followUp", depth: 1 });
  };
  const rebuilds = [rebuild("first", first), rebuild("second", (_, id) => void steps.push(`second ${id}`))];
  release({ tasks: { followUp: { run: followUp } }, rebuilds });

  await billhook.advance(MINUTE);
  expect(await progress()).toMatchObject([{ status: "waiting" }, { status: "waiting" }]);
  await billhook.advance(30 * MINUTE);

  expect(await progress()).toEqual([
    { name: "first", status: "finished", done: CUSTOMERS, failed: 0 },
    { name: "second", status: "finished", done: CUSTOMERS, failed: 0 },
  ]);
  expect(steps.filter((step) => step === "follow-up of first")).toHaveLength(8 * CUSTOMERS);
  expect(new Set(steps).size).toBe(2 * CUSTOMERS + 1);
  expect(steps.findIndex((step) => step.startsWith("second"))).toBe(steps.length - CUSTOMERS);
});

test("a rebuild that an outage and a restart cut short goes on where it was", async () => {
  const { billhook, context, release, progress } = await start();
  const done = [];
  let isDown = false;
  const run = (_, id) => {
    isDown ||= done.length === 100;
    if (isDown) throw new UnavailableError("throttled");
    done.push(id);
  };
  release({ rebuilds: [rebuild("interrupted", run)] });
  vi.spyOn(context.queue, "wake").mockImplementation(async function (id, at) {
    if (!isDown) await Object.getPrototypeOf(this).wake.call(this, id, at);
  });
  await billhook.advance(5 * MINUTE);
  expect(await progress()).toMatchObject([{ status: "running", done: 90 }]);

  const later = [...features.rebuilds, rebuild("interrupted", (_, id) => void done.push(id))];
  const deployed = vi.spyOn(features, "rebuilds", "get").mockReturnValue(later);
  await billhook.restart();
  await billhook.advance(5 * MINUTE);
  deployed.mockRestore();

  expect(await progress()).toMatchObject([{ status: "finished", done: CUSTOMERS }]);
  expect([done.length, new Set(done).size]).toEqual([CUSTOMERS, CUSTOMERS]);
});

test("a record that cannot be rebuilt is counted and listed, and holds up no other", async () => {
  const { billhook, context, release, progress } = await start();
  const run = (_, id) => (id === "user_7" ? Promise.reject(new Error("odd")) : undefined);
  release({ rebuilds: [rebuild("partly", run)] });

  await billhook.advance(10 * MINUTE);

  expect(await progress()).toEqual([{ name: "partly", status: "finished", done: CUSTOMERS, failed: 1 }]);
  expect(await isRebuilding(context.store)).toBe(false);
  expect((await read(billhook, "/v1/events?status=failed")).events).toMatchObject([{ type: "task.rebuildRecord" }]);
});
