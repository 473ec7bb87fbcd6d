import { expect, test, vi } from "vitest";
import { InvalidCallError } from "../../../lib/engine/store/errors.ts";
import { MINUTE, read } from "../../support/billhook.ts";
import { setUpProjector } from "./support.ts";

test("a failed entry logs where it failed, and nothing of the text that it failed on", async () => {
  const { billhook, release, addTask, outcomeOf } = await setUpProjector();
  release({ tasks: { faulty: { run: () => JSON.parse("zoe@example.com") } } });

  const entryId = await addTask({ kind: "faulty" });
  await billhook.settle();

  const { stack } = billhook.reports.find((report) => report.what === "fault" && report.entryId === entryId);
  expect(stack[0]).toMatch(/failures\.test\.ts:\d+:\d+$/);
  expect(await outcomeOf(entryId)).toMatchObject({ status: "failed" });
  expect(JSON.stringify([billhook.reports, await outcomeOf(entryId)])).not.toContain("zoe");
});

test("a call that AWS will always refuse fails its entry, and the sweeper moves on", async () => {
  const { billhook, context, newCustomer } = await setUpProjector();
  const write = context.store.write.bind(context.store);
  vi.spyOn(context.store, "write").mockImplementation(async (writes) => {
    if (!writes.some(({ item }) => item?.pk === "customer#user_1")) return write(writes);
    throw new InvalidCallError("DynamoDB TransactWriteItems failed (ValidationException)");
  });

  newCustomer();
  await billhook.send();
  await billhook.advance(10 * MINUTE);

  const { events } = await read(billhook, "/v1/events?status=failed");
  expect(events).toMatchObject([{ error: expect.stringContaining("ValidationException") }]);
  expect(billhook.reports.filter(({ what, entries }) => what === "swept" && entries)).toEqual([]);
});

test("an entry fails, and is not tried for ever, when even the recording of its failure meets the fault", async () => {
  const { billhook, release, addTask, outcomeOf } = await setUpProjector();
  release({ observers: [() => Promise.reject(new TypeError("a fault in an observer"))] });

  const id = await addTask({ kind: "refresh", refs: [] });
  await billhook.settle();

  expect(await outcomeOf(id)).toMatchObject({ status: "failed", error: "a fault in an observer" });
});

test("a task of a kind that does not exist fails, and says so", async () => {
  const { billhook, addTask, outcomeOf } = await setUpProjector();

  const id = await addTask({ kind: "unheardOf" });
  await billhook.settle();

  expect(await outcomeOf(id)).toMatchObject({ status: "failed", error: "No task is called unheardOf" });
});
