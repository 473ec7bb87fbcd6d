import { describe, expect, test } from "vitest";
import { readRecord } from "../../../lib/engine/store/tables.ts";
import { MAX_STANDING_GRANTS } from "../../../lib/features/usage/granting.ts";
import { unspentOfPurchase } from "../../../lib/features/usage/unspent.ts";
import { heldPurchaseOf, sessions } from "../../../lib/pipeline/records/records.ts";
import { DAY, MINUTE } from "../../support/billhook.ts";
import { cliFor } from "../../support/cli.ts";
import { setUpCredits } from "./support.ts";

const calls = (amount: number, more = {}) => ({ key: "api-calls", amount, ...more });

test("a feature and a limit are granted, end on time, and each change is announced", async () => {
  const { billhook, grant, revoke, get, told, on } = await setUpCredits();
  const access = async () => [await get("entitlements/sso/has"), (await get("entitlements/seats/limit")).limit];
  await grant({ key: "sso", expiresAt: "2030-01-20T00:00:00Z" });
  const lasting = [await grant({ key: "sso" }), await grant({ key: "seats", amount: 4 })];
  await grant({ key: "seats", amount: 2 });
  expect(await access()).toEqual([true, 7]);
  for (const each of [...lasting, ...lasting]) await revoke(each);
  expect(await access()).toEqual([true, 3]);
  await on("01-20");
  expect(await access()).toEqual([false, 3]);
  await billhook.advance(10 * MINUTE);
  expect(await told("entitlements.updated")).toHaveLength(7);
  expect((await get("grants")).grants.map(({ status }) => status)).toEqual(["active", "revoked", "revoked", "expired"]);
});

test("a free month acts as a subscription, and a granted pack as a purchase", async () => {
  const { grant, consume, balance, get, left, on } = await setUpCredits();
  await consume(100);
  await grant({ productKey: "pro", expiresAt: "2030-02-10T00:00:00Z" });
  expect(await balance()).toMatchObject({ balance: 1000, resets: "2030-02-10T00:00:00.000Z" });
  expect(await get("entitlements/sso/has")).toBe(true);
  await on("02-10");
  expect([await left(), await get("entitlements/sso/has")]).toEqual([100, false]);

  expect(await grant({ productKey: "short-pack" })).toMatchObject({ expiresAt: "2030-03-02T00:00:00.000Z" });
  await grant({ productKey: "pack" });
  expect(await left()).toBe(650);
});

describe("revoking takes what is unspent", () => {
  test("of that grant, and nothing of what came after it", async () => {
    const { grant, revoke, buy, consume, left } = await setUpCredits();
    const [first, second] = [await grant(calls(100)), await grant(calls(100))];
    await consume(250);
    await buy("pack");
    await revoke(first);
    expect(await left()).toBe(350);
    await revoke(second);
    expect(await left()).toBe(300);
  });

  test("and what a hold would give back", async () => {
    const { grant, revoke, hold, settle } = await setUpCredits();
    const grants = [await grant(calls(100)), await grant(calls(100, { expiresAt: "2030-06-01T00:00:00Z" }))];
    const held = await hold(300);
    for (const each of grants) await revoke(each);
    expect((await settle(held, 0)).body.balance).toBe(100);
  });
});

test("a grant that came and went unseen has paid the debt", async () => {
  const { billhook, grant, meter, balance } = await setUpCredits();
  await meter("record", { amount: 130 });
  await grant(calls(500, { expiresAt: "2030-01-11T00:00:00Z" }));
  await billhook.skip(2 * DAY);
  await billhook.advance(10 * MINUTE);
  expect(await balance()).toMatchObject({ balance: 0, debt: 0 });
});

test("a bad grant is refused with its cause", async () => {
  const { billhook, post, grant } = await setUpCredits();
  const { id } = await grant(calls(5, { idempotencyKey: "used" }));
  const refusals = [
    [{}, 400, /either key or productKey/],
    [{ key: "sso", productKey: "pro" }, 400, /either key or productKey/],
    [{ key: "api-calls" }, 400, /meter needs one/],
    [{ key: "sso", amount: 1 }, 400, /feature takes none/],
    [calls(1.5), 400, /amount/],
    [calls(1, { expiresAt: "2029-01-01T00:00:00Z" }), 400, /in the future/],
    [calls(1, { note: "unknown" }), 400, /note/],
    [{ key: "typo" }, 404, /no entitlement/],
    [{ productKey: "typo" }, 404, /no product/],
    [calls(6, { idempotencyKey: "used" }), 409, /another grant/],
    [calls(1e15), 409, /cannot add up/],
  ] as const;
  for (const [fields, status, cause] of refusals) {
    const answer = await post("grants", { customerId: "acme", idempotencyKey: "new", ...fields });
    expect([answer.status, answer.body.error]).toEqual([status, expect.stringMatching(cause)]);
  }
  expect((await billhook.api("DELETE", `/v1/grants/${id}?customerId=other`)).status).toBe(404);
});

test("only so many grants can stand at a time, and lasting ones do not count", async () => {
  const { grant, left } = await setUpCredits();
  const expiring = calls(1, { expiresAt: "2030-06-01T00:00:00Z" });
  for (let n = 0; n < MAX_STANDING_GRANTS; n++) await grant(expiring);
  expect(await grant(expiring)).toBeUndefined();
  await grant(calls(1));
  expect(await left()).toBe(101 + MAX_STANDING_GRANTS);
});

test("of purchases, the oldest credits count as spent", async () => {
  const { billhook, buy, grant, consume } = await setUpCredits();
  const { context } = billhook.system;
  const bought = [];
  for (const productKey of ["pack", "pack", "short-pack"]) {
    bought.push(await buy(productKey));
    await billhook.advance(MINUTE);
  }
  await grant(calls(40));
  const unspent = async ({ id }) =>
    (await unspentOfPurchase(context, heldPurchaseOf(await readRecord(context.store, sessions, id))))["api-calls"];
  await consume(200);
  expect(await Promise.all(bought.map(unspent))).toEqual([300, 300, 50]);
  await consume(500);
  expect(await Promise.all(bought.map(unspent))).toEqual([0, 250, 0]);
});

test("the command grants, lists and revokes", async () => {
  const { billhook, left } = await setUpCredits({ now: Date.now() });
  const cli = cliFor(billhook);
  const words = [
    "grants",
    "create",
    "acme",
    "api-calls",
    "--amount",
    "500",
    "--expires",
    "30d",
    "--idempotency-key",
    "k",
  ];
  const { grant } = (await cli(...words, "--reason", "Outage\u001b[2J", "--json")).json();
  expect((await cli(...words)).stdout).toMatch(`${grant.id} gives acme 500 api-calls, until 20`);
  expect(await left()).toBe(600);

  const { stdout } = await cli("grants", "acme");
  expect([stdout.includes("500 api-calls"), stdout.includes("\u001b")]).toEqual([true, false]);
  expect((await cli("grants", "revoke", grant.id, "--yes")).stdout).toMatch("is revoked");
  expect((await cli("grants", "create", "acme", "pro", "--product")).stdout).toMatch("gives acme the product pro.");
  expect(await left()).toBe(1000);
  expect(await cli("grants", "create", "acme", "api-calls")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/amount/),
  });
});
