import { describe, expect, it } from "vitest";
import { connected, jsonFile, withProduct } from "../../features/sync/support.ts";
import { accessOf, credits, FREE, owned } from "../../support/billhook.ts";
import { config } from "../../support/config.ts";

describe("doctor --config", () => {
  const IDS = ["ada", "bob", "cy", "dee"];

  async function withCustomers() {
    const world = await connected();
    const { billhook, s } = world;
    s.subscribe(s.customer(), "price_pro", owned("ada"));
    s.subscribe(s.customer(owned("bob"), "customer.created"), "price_starter");
    s.checkout(s.customer(), credits("cy"));
    const payer = s.customer();
    s.subscriptionCheckout(payer, s.subscribe(payer, "price_pro"), { client_reference_id: "dee" });
    await billhook.send(s.take());
    return world;
  }

  it.each([
    ["drops a product", { ...config, products: config.products.filter(({ key }) => key !== "pro") }, ["ada", "dee"]],
    ["lowers a limit", withProduct("starter", { entitlements: { seats: { included: 2 } } }), ["bob"]],
    ["renames a product", withProduct("starter", { key: "basic" }), []],
    ["unlists a price that has matched", withProduct("pro", { stripe: { prices: ["price_new"] } }), []],
    ["changes the metadata key", { ...config, identity: { metadataKeys: ["userId"] } }, ["ada", "bob", "cy"]],
    ["stops trusting references", { ...config, identity: { clientReferenceId: false } }, ["dee"]],
  ])("names those who then do lose access, when a config %s", async (_, candidate, expected) => {
    const { billhook, cli } = await withCustomers();
    const access = () => Promise.all(IDS.map((id) => accessOf(billhook, id)));
    const before = await access();
    const result = await cli("doctor", "--config", jsonFile(candidate), "--json");
    expect(result.json().losers.map(({ customerId }) => customerId)).toEqual(expected);
    expect(result.code).toBe(expected.length ? 1 : 0);
    expect(await access()).toEqual(before);

    await billhook.restart({ config: candidate });
    const after = await access();
    const hasLost = (_, n) => Object.keys(FREE).some((key) => after[n][key] < before[n][key]);
    expect(IDS.filter(hasLost)).toEqual(expected);
  });

  it("goes through every page of customers, and says what each would lose", async () => {
    const { billhook, s, cli } = await connected();
    for (let n = 0; n < 230; n++) s.subscribe(s.customer(), "price_pro", owned(`user_${n}`));
    await billhook.send(s.take(), { atOnce: true });
    const entitlements = { "api-calls": { included: 10_000 }, seats: { included: 8 } };
    const { stdout } = await cli("doctor", "--config", jsonFile(withProduct("pro", { entitlements })));
    expect(stdout).toMatch(/would lose access: 230\n +user_0: sso, seats 10 to 8\n/);
  });

  it("passes the config that adds a missing price, and fails one that still lacks it", async () => {
    const { billhook, s, cli } = await connected();
    for (const id of ["ada", "bob"]) s.subscribe(s.customer(), "price_new", owned(id));
    await billhook.send(s.take());
    const fixed = withProduct("pro", { stripe: { prices: ["price_pro", "price_new"] } });
    expect((await cli("doctor")).code).toBe(1);
    expect((await cli("doctor", "--config", jsonFile(fixed))).code).toBe(0);
    expect(await cli("doctor", "--config", jsonFile(config))).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("price_new is on subscriptions: 2"),
    });
  });

  it("takes a config of 1,000 products", async () => {
    const { cli } = await withCustomers();
    const more = Array.from({ length: 1000 - config.products.length }, (_, n) => ({
      ...config.products[2],
      key: `plan-${n}`,
      description: "é".repeat(1000),
      stripe: { prices: [`price_${n}`] },
    }));
    const result = await cli("doctor", "--config", jsonFile({ ...config, products: [...config.products, ...more] }));
    expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining("No one would lose access") });
  });

  it.each([
    ["shortens the grace period", { ...config, access: { graceDays: 0 } }, "ada: sso"],
    [
      "stops multiplying seats",
      withProduct("extra-seat", { entitlements: { seats: { included: 1, perSeat: false } } }),
      "bob: seats 4 to 1",
    ],
  ])("names who loses when a config %s", async (_, candidate, expected) => {
    const { billhook, s, cli } = await connected();
    s.subscribe(s.customer(), "price_pro", { ...owned("ada"), status: "past_due" });
    s.subscribe(s.customer(), { id: "price_seat", product: "prod_seat", quantity: 4 }, owned("bob"));
    await billhook.send(s.take());
    expect((await cli("doctor", "--config", jsonFile(candidate))).stdout).toContain(expected);
  });

  it("names who would lose an unlimited allowance", async () => {
    const unlimited = withProduct("starter", { entitlements: { "api-calls": { included: "unlimited" } } });
    const { billhook, s, cli } = await connected({ config: unlimited });
    s.subscribe(s.customer(), "price_starter", owned("ada"));
    await billhook.send(s.take());
    expect((await cli("doctor", "--config", jsonFile(unlimited))).code).toBe(0);
    expect((await cli("doctor", "--config", jsonFile(config))).stdout).toContain("ada: api-calls unlimited to 1000");
  });

  it("says when the default product shrinks", async () => {
    const { cli } = await connected();
    const { stdout } = await cli("doctor", "--config", jsonFile({ ...config, defaultProduct: undefined }));
    expect(stdout).toContain("(default product): api-calls 100 to 0, seats 1 to 0");
  });

  it("does not fail when access only moves from a Stripe id to the app id that the config finds", async () => {
    const { billhook, s, cli } = await connected();
    s.subscribe(s.customer(), "price_pro", { metadata: { userId: "ada" } });
    await billhook.send(s.take());
    const result = await cli("doctor", "--config", jsonFile({ ...config, identity: { metadataKeys: ["userId"] } }));
    expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining("from a Stripe id to an app id: 1") });
  });
});
