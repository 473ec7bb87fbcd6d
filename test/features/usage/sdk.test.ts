import { createGuapocadoClient, GuapocadoBalanceError, GuapocadoValidationError } from "billhook/sdk";
import { describe, expect, test } from "vitest";
import { type config, setUpCredits } from "./support.ts";

async function setUpClient(wrap = (response: Response, _url: string) => response) {
  const system = await setUpCredits();
  const { url: apiUrl, serverKey: apiKey } = system.billhook;
  const through = async (url: string, init: RequestInit) => wrap(await fetch(url, init), url);
  return { ...system, ...createGuapocadoClient<typeof config>({ apiUrl, apiKey, customerId: "acme", fetch: through }) };
}

describe("withHold", () => {
  test("holds the estimate while the work runs, and spends what it used, though answers are lost", async () => {
    const seen = new Set<string>();
    const loseFirst = (response: Response, url: string) =>
      seen.has(url) || !seen.add(url) ? response : new Response("", { status: 502 });
    const { usage, balance } = await setUpClient(loseFirst);
    const during = await usage.withHold("api-calls", { estimate: 60, idempotencyKey: "call" }, async () => ({
      result: await balance(),
      amount: 25,
    }));
    expect([during, await balance()]).toMatchObject([
      { balance: 40, held: 60 },
      { balance: 75, held: 0 },
    ]);
  });

  test("gives the hold back if the work throws, and does not run it again under that key", async () => {
    const { usage, left } = await setUpClient();
    const options = { estimate: 60, idempotencyKey: "call" };
    await expect(usage.withHold("api-calls", options, () => Promise.reject(new Error("No model")))).rejects.toThrow(
      "No model",
    );
    await expect(usage.withHold("api-calls", options, () => expect.unreachable())).rejects.toThrow(/has ended/);
    expect(await left()).toBe(100);
  });

  test("runs only one of the calls that overlap with one key, and counts all of its use", async () => {
    const { usage, balance } = await setUpClient();
    const options = { estimate: 60, idempotencyKey: "call" };
    let runs = 0;
    async function work() {
      runs++;
      const again = usage.withHold("api-calls", options, () => expect.unreachable());
      await expect(again).rejects.toMatchObject({ status: 409 });
      return { result: "text", amount: 25 };
    }
    const answers = await Promise.allSettled([1, 2, 3].map(() => usage.withHold("api-calls", options, work)));
    expect(answers.map((answer) => answer.value ?? answer.reason.status).sort()).toEqual([409, 409, "text"]);
    expect([runs, await balance()]).toMatchObject([1, { consumed: 25, held: 0 }]);
  });

  test("runs nothing when the balance is short", async () => {
    const { usage } = await setUpClient();
    await expect(usage.withHold("api-calls", { estimate: 101 }, () => expect.unreachable())).rejects.toThrow(
      GuapocadoBalanceError,
    );
  });

  test("rounds a fraction up", async () => {
    const { usage, left } = await setUpClient();
    expect(await usage.withHold("api-calls", { estimate: 60 }, () => ({ result: "text", amount: 1.5 }))).toBe("text");
    expect(await left()).toBe(98);
  });

  test("spends the estimate when the work gives no amount", async () => {
    const { usage, left } = await setUpClient();
    const work = () => ({ result: "text" });
    await expect(usage.withHold("api-calls", { estimate: 60 }, work)).rejects.toThrow(GuapocadoValidationError);
    expect(await left()).toBe(40);
  });
});

test("the SDK records, grants and lists periods", async () => {
  const { usage, grants, on } = await setUpClient();
  await usage.record("api-calls", 90);
  await usage.recordBatch([{ key: "api-calls", amount: 30 }], { idempotencyKey: "flush" });
  const given = { key: "api-calls", amount: 50, idempotencyKey: "ticket" } as const;
  await expect(grants.create({ ...given, expiresAt: new Date("never") })).rejects.toThrow(/not a valid date/);
  const grant = await grants.create({ ...given, expiresAt: new Date("2030-03-01") });
  expect([await usage.balance("api-calls"), await grants.list()]).toMatchObject([{ balance: 30, debt: 0 }, [grant]]);
  expect((await grants.revoke(grant.id)).status).toBe("revoked");
  await on("02-01");
  expect([await usage.periods("api-calls"), await usage.periods("api-calls", { all: true })]).toMatchObject([
    [],
    [{ consumed: 120 }],
  ]);
});
