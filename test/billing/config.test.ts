import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { matchPrice } from "../../lib/billing/catalogue/catalogue.ts";
import { parseConfig } from "../../lib/billing/config/parse.ts";
import { loadConfig } from "../../lib/local/load-config.ts";
import { config } from "../support/config.ts";
import { temporaryFolder } from "../support/folder.ts";

function file(name, contents) {
  const directory = temporaryFolder();
  writeFileSync(join(directory, name), contents);
  return join(directory, name);
}

describe("validation", () => {
  it("lists every problem at once, each with its path", () => {
    const broken = {
      entitlements: { sso: { type: "feature" }, seats: { type: "limmit" } },
      defaultProduct: "gratis",
      products: [
        { key: "pro", stripe: { prices: ["price_1"] }, entitlements: { sso: { included: 1 }, constructor: true } },
        { key: "pro", pricing: { mode: "recurring" }, stripe: { prices: ["price_1"], price: "x" }, entitlements: {} },
      ],
      webhooks: { forwarding: [{ key: "app", events: ["subscription.udpated"] }] },
    };
    const lines = (() => {
      try {
        return parseConfig(broken);
      } catch (error) {
        return error.message.split("\n").slice(1);
      }
    })();
    expect(lines.map((line) => line.trim().split(":")[0]).sort()).toEqual([
      "defaultProduct",
      "entitlements.seats.type",
      "products[0].entitlements.constructor",
      "products[0].entitlements.sso",
      "products[1].key",
      "products[1].pricing",
      "products[1].stripe",
      "products[1].stripe.prices[0]",
      "webhooks.forwarding[0]",
      "webhooks.forwarding[0].events",
    ]);
  });

  it.each([[null], [[]], ["text"], [{}]])("refuses %j", (input) => {
    expect(() => parseConfig(input)).toThrow(/The billing config has \d+ problem/);
  });

  it("reads a currency in either case, and refuses stray spaces and misspelt codes", () => {
    const withPro = (currency, price) => ({
      entitlements: {},
      products: [
        { key: "pro", pricing: { mode: "one_time", currency }, stripe: { prices: [price] }, entitlements: {} },
      ],
    });
    expect(parseConfig(withPro("USD", "price_1"))).toEqual(parseConfig(withPro("usd", "price_1")));
    expect(() => parseConfig(withPro("usd.", "price_1 "))).toThrow(/pricing.currency: .*\n.*prices\[0\]: .*no space/);
  });

  it("takes a Guapocado config unchanged", () => {
    const catalogue = parseConfig({
      $schema: "https://example.com/schema",
      version: 1,
      generate: { tables: { enabled: true } },
      entitlements: { seats: { type: "limit" } },
      products: [
        {
          key: "team",
          pricing: { type: "flat", amount: 1, currency: "usd", interval: "year" },
          entitlements: { seats: false },
        },
        { key: "big", pricing: { mode: "custom", contact: "mailto:sales@example.com" }, entitlements: {} },
      ],
      webhooks: {
        devTunnel: true,
        forwarding: [{ key: "auth", path: "/api/guap", integration: "better-auth", autoRegister: true }],
      },
      checkout: { allowedRedirectHosts: ["app.example.com"] },
    });
    expect(catalogue.products[0].pricing).toMatchObject({ mode: "recurring", frequency: "year" });
    expect(catalogue.receivers).toEqual([]);
  });

  const withProduct = (fields) => ({ entitlements: {}, products: [{ key: "pro", entitlements: {}, ...fields }] });
  const withEntitlement = (key, definition = { type: "feature" }) => ({
    entitlements: { [key]: definition },
    products: [],
  });

  it.each([
    ...["a/b", "a?b", "a#b", ".", ".."].map((key) => [withEntitlement(key), "part of a URL's path"]),
    [withEntitlement("seats", { type: "limit", alerts: [80] }), "seats.alerts: only a meter"],
    [withProduct({ pricing: { mode: "one_time" }, trialDays: 7 }), "trialDays: a one_time product has no trial"],
    [withProduct({ pricing: { frequency: "year", yearlyAmount: 1 } }), "yearlyAmount stands only beside"],
    [
      withProduct({
        entitlements: { calls: { included: 1, overage: { allowed: true, unit: 1.5, amount: 1, currency: "usd" } } },
      }),
      "overage.unit: expected a whole number",
    ],
  ])("refuses %j", (input, problem) => {
    expect(() => parseConfig(input)).toThrow(problem);
  });

  it("takes metadata at the top, on entitlements and on products", () => {
    const metadata = { owner: "growth", tags: ["a"] };
    const input = { ...withProduct({ metadata }), entitlements: { "v1.2": { type: "feature", metadata } }, metadata };
    expect(parseConfig(input).products[0].metadata).toEqual(metadata);
  });

  it("heals deliveries by default, and bills no overage", () => {
    expect(parseConfig(config)).toMatchObject({ autoReplay: true, billsOverage: false });
  });

  it("declares each URL once, and leaves out those that register themselves", () => {
    const forwarding = [
      { key: "a", path: "/hook", events: ["invoice.updated"] },
      { key: "b", url: "https://APP.example.com:443/base/hook#top", events: ["customer.updated"] },
      { key: "c", path: "/own", autoRegister: false },
    ];
    expect(
      parseConfig({ ...config, webhooks: { baseUrl: "https://app.example.com/base/", forwarding } }).receivers,
    ).toEqual([
      { key: "a", url: "https://app.example.com/base/hook", events: ["invoice.updated", "customer.updated"] },
    ]);
  });
});

describe("a config file", () => {
  const json = JSON.stringify(config, null, 2);
  const source = (from) =>
    `import { defineBilling } from "${from}";\nconst n: number = 1;\nexport default defineBilling(${json});`;

  it.each([
    ["billing.config.json", json],
    ["billing.config.JSON", `\ufeff${json.replaceAll("\n", "\r\n")}`],
    ["billing.config.ts", source("billhook")],
    ["billing.config.ts", `\ufeff${source("@guapocado/sdk").replaceAll("\n", "\r\n")}`],
  ])("gives the same catalogue as %s (%#)", (name, contents) => {
    expect(loadConfig(file(name, contents))).toEqual(parseConfig(config));
  });

  it.each([
    ["a trailing comma", '{\n  "entitlements": {},\n}', /billing\.config\.json: .*line 3/],
    ["UTF-16", Buffer.from(`\ufeff${json}`, "utf16le"), /billing\.config\.json: .*UTF-8/],
    ["Latin-1", Buffer.from(json.replace("free", "grátis"), "latin1"), /billing\.config\.json: .*UTF-8/],
  ])("with %s is refused with the cause", (_, contents, message) => {
    expect(() => loadConfig(file("billing.config.json", contents))).toThrow(message);
  });
});

it("a price matches by id, then lookup key, then Stripe product, then metadata", () => {
  const products = [
    { key: "by-metadata", entitlements: {} },
    { key: "by-product", stripe: { products: ["prod_1"] }, entitlements: {} },
    { key: "by-key", entitlements: {} },
    { key: "by-lookup", stripe: { lookupKeys: ["monthly"] }, entitlements: {} },
    { key: "by-id", stripe: { prices: ["price_1"] }, entitlements: {} },
  ];
  const catalogue = parseConfig({ entitlements: {}, products });
  let price = { id: "price_1", lookupKey: "monthly", product: "prod_1", productKey: "by-metadata" };
  const matches = [
    {},
    { id: "other" },
    { lookupKey: "by-key" },
    { lookupKey: null },
    { product: null },
    { productKey: null },
  ].map((change) => {
    price = { ...price, ...change };
    return matchPrice(catalogue, price)?.key;
  });
  expect(matches).toEqual(["by-id", "by-lookup", "by-key", "by-product", "by-metadata", undefined]);
});
