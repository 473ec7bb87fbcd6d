import { startBillhook } from "billhook/testing";
import { expect, it } from "vitest";
import { parseConfig } from "../../../lib/billing/config/parse.ts";
import { ALL_RETRIES, credits } from "../../support/billhook.ts";
import { config } from "../../support/config.ts";
import { setUpReacting } from "../../support/reacting.ts";

const purchases = { kind: "function", events: ["purchase.completed"] };
const destinations = { grants: purchases, audit: purchases, analytics: { kind: "bus" } };

async function setUpFailing() {
  const state = { isDown: true, granted: [], audited: [] };
  const handlers = {
    grants(event) {
      if (state.isDown) throw new Error("No room for zoe@example.com");
      state.granted.push(event);
    },
    audit(event) {
      state.audited.push(structuredClone(event));
      event.data = null;
    },
  };
  const system = await setUpReacting({ config: { ...config, destinations }, handlers });
  system.s.checkout(system.cus, credits("org"));
  await system.billhook.send();
  await system.billhook.advance(ALL_RETRIES);
  const [failed] = await system.deliveries("function:grants");
  return { ...system, state, failed };
}

it("a handler that throws is retried, logged and replayed, and no other destination is repeated", async () => {
  const { billhook, app, state, failed, post, attention } = await setUpFailing();
  const attempt = { error: "The function failed", response: "Error: No room for zoe@example.com" };
  expect(failed).toMatchObject({ status: "failed", attempts: Array(5).fill(attempt) });
  expect(await attention()).toMatchObject([{ kind: "failing_receiver", subjectId: failed.endpointId }]);
  expect(JSON.stringify(billhook.reports)).not.toContain("zoe");

  state.isDown = false;
  await post("/v1/deliveries/replay", { endpointId: failed.endpointId });
  const completed = app.events().filter(({ type }) => type === "purchase.completed");
  expect([state.granted, state.audited, await attention()]).toEqual([completed, completed, []]);
  expect(billhook.published).toEqual(app.events().map((event) => ({ destination: "analytics", event })));
});

it("a handler gets no test event that its filter leaves out, and is not listed for ever for want of one", async () => {
  const { failed, post, attention } = await setUpFailing();
  expect(await post(`/v1/webhook-endpoints/${failed.endpointId}/test`)).toMatchObject({ status: 400 });
  await post("/v1/deliveries/discard", { endpointId: failed.endpointId });
  expect(await attention()).toEqual([]);
});

it("a handler with no destination is a mistake", async () => {
  await expect(startBillhook({ config, handlers: { grants() {} } })).rejects.toThrow("no such function destination");
});

const many = (count: number) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`d${n}`, purchases]));

it.each([
  [{ a: { kind: "bus", handler: "a.ts" } }, "destinations.a.handler: only a function has a handler"],
  [{ a: { kind: "queue" } }, "destinations.a.kind"],
  [{ a: { kind: "bus", events: ["purchase.complete"] } }, "destinations.a.events"],
  [{ "a b": purchases }, "a key is a letter and"],
  [many(11), "there can be 10 at most"],
])("the config refuses the destinations %#", (given, problem) => {
  expect(() => parseConfig({ ...config, destinations: given })).toThrow(problem);
});
