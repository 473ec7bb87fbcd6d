import { describe, expect, test, vi } from "vitest";
import { parseConfig } from "../../../lib/billing/config/parse.ts";
import { readSingleton, updateSingleton } from "../../../lib/engine/singletons.ts";
import { anyTakes, isOwed, receivers } from "../../../lib/pipeline/delivery/receivers.ts";
import { prepareDeployment } from "../../../lib/pipeline/deployment/deployment.ts";
import { sweep } from "../../../lib/pipeline/sweeper/sweep.ts";
import { DAY, MINUTE, read } from "../../support/billhook.ts";
import { config } from "../../support/config.ts";
import { HOOK, setUpDelivery } from "../../support/delivery.ts";

const declaring = (...forwarding: object[]) => ({ webhooks: { forwarding } });
const app = (events: unknown, url = HOOK) => ({ key: "app", url, events });

describe("during a deploy", () => {
  async function deployed(before: object, after: object) {
    const made = await setUpDelivery(before);
    const { billhook } = made;
    await billhook.skip(DAY);
    await billhook.restart({ config: { ...config, ...after } });
    const { context } = billhook.system;
    const oldFunction = () => ({
      ...context,
      // What a function caches is keyed by these.
      secrets: { ...context.secrets },
      settings: { ...context.settings, catalogue: parseConfig({ ...config, ...before }) },
    });
    const endpoints = async () => (await read(billhook, "/v1/webhook-endpoints")).endpoints;
    return { ...made, oldFunction, endpoints };
  }

  const DEPLOYS = {
    "a wider filter": [declaring(app(["invoice.updated"])), declaring(app("*")), HOOK],
    "another filter": [declaring(app(["invoice.updated"])), declaring(app(["customer.updated"])), HOOK],
    "a new path": [declaring(app("*")), declaring(app("*", `${HOOK}/v2`)), `${HOOK}/v2`],
    "a new receiver": [{}, declaring(app("*")), HOOK],
  };

  describe.each([
    ["first write", prepareDeployment],
    ["sweep", sweep],
  ])("an old function's %s", (_, act) => {
    test.each(Object.entries(DEPLOYS))("does not undo %s", async (_, [before, after, url]) => {
      const { billhook, attempts, newCustomer, oldFunction } = await deployed(before, after);
      await billhook.advance(10 * MINUTE);
      await act(oldFunction());
      newCustomer();
      await billhook.send();
      expect(attempts.map(({ receiver }) => receiver.address)).toEqual([url]);
    });
  });

  test("what an old function adds again is withdrawn after half an hour", async () => {
    const before = declaring(app("*"), { key: "dropped", url: `${HOOK}/dropped` });
    const { billhook, oldFunction, endpoints } = await deployed(before, declaring(app(["invoice.updated"])));
    await prepareDeployment(oldFunction());
    expect(await endpoints()).toMatchObject([{ events: "*" }, { url: `${HOOK}/dropped` }]);
    await billhook.advance(32 * MINUTE);
    expect(await endpoints()).toMatchObject([{ events: ["invoice.updated"] }]);
  });

  test("a rollback of a move takes effect, and the receiver keeps its id", async () => {
    const [before, after] = DEPLOYS["a new path"];
    const { billhook, oldFunction, endpoints } = await deployed(before, after);
    const [{ id }] = await endpoints();
    await billhook.skip(31 * MINUTE);
    await sweep(oldFunction());
    expect(await endpoints()).toMatchObject([{ id, url: HOOK }]);
  });
});

describe("when the clock steps back after a registration", () => {
  test("the next event is delivered", async () => {
    const { billhook, attempts, register, newCustomer } = await setUpDelivery();
    await register();
    billhook.clock.jump(-10 * MINUTE);
    newCustomer();
    await billhook.send();
    expect(attempts).toHaveLength(1);
  });

  test.each([2, 10])("by %i minutes, an event whose message is lost is found by the sweeper", async (minutes) => {
    const { billhook, context, attempts, register, newCustomer } = await setUpDelivery();
    await register();
    billhook.clock.jump(-minutes * MINUTE);
    vi.spyOn(context.queue, "send").mockResolvedValueOnce();
    newCustomer();
    await billhook.send();
    expect(attempts).toEqual([]);
    await billhook.advance(20 * MINUTE);
    expect(attempts).toHaveLength(1);
  });
});

test("a receiver of * from the last release takes the types that are new, and one with a list does not", async () => {
  const { billhook, context, register } = await setUpDelivery();
  await register();
  await register(`${HOOK}/list`, ["usage.updated"]);
  const registeredAt = billhook.clock.now();
  await updateSingleton(context, receivers, (all) =>
    all.map(({ since: { "usage.threshold_reached": _, "usage.period_closed": __, ...since }, ...rest }) => ({
      ...rest,
      since,
    })),
  );
  await billhook.advance(MINUTE);
  for (const step of [async () => {}, register]) {
    await step();
    const [everything, listed] = await readSingleton(context.store, receivers);
    for (const type of ["usage.threshold_reached", "usage.period_closed"]) {
      expect([isOwed(everything, type, registeredAt), isOwed(everything, type, registeredAt - 1)]).toEqual([
        true,
        false,
      ]);
      expect([anyTakes([everything], type), anyTakes([listed], type)]).toEqual([true, false]);
    }
  }
});
