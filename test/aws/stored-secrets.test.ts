import { describe, expect, test } from "vitest";
import { storedSecrets } from "../../lib/aws/stored-secrets.ts";
import { UnavailableError } from "../../lib/engine/store/errors.ts";
import { connectionState, updateConnection } from "../../lib/features/sync/connection.ts";
import { MemoryStore } from "../simulation/world/memory-store.ts";
import { instantClock } from "./scripted-aws.ts";

/** As Secrets Manager may, it gives the version before for `lagMs` after a write. */
function setUp(stripe: string, lagMs = 0) {
  const state = { stripe, key: '{"prefix":"sk_guap_test_","random":"abc"}', reads: 0, isDown: false };
  const clock = instantClock();
  const writes = [];
  const vault = {
    async read(id) {
      state.reads++;
      if (state.isDown) throw new UnavailableError("down");
      const unseen = writes.findIndex(({ at }) => clock.now() < at + lagMs);
      const [text, version] = unseen < 0 ? [state[id], writes.length] : [writes[unseen].replaced, unseen];
      return { text, versionId: `v${version}` };
    },
    async write(id, text) {
      writes.push({ at: clock.now(), replaced: state[id] });
      state[id] = text;
    },
  };
  const store = new MemoryStore();
  const ids = { stripeSecretId: () => "stripe", serverKeySecretId: () => "key" };
  const startFunction = () => storedSecrets({ vault, store, clock, ...ids });
  return { state, clock, store, startFunction, secrets: startFunction() };
}

test.each([
  ["", [], null],
  ["whsec_a\n", ["whsec_a"], null],
  ["whsec_a, whsec_b", ["whsec_a", "whsec_b"], null],
  [' {"STRIPE_WEBHOOK_SECRET":"whsec_a,whsec_b ","STRIPE_API_KEY":"rk_test_a "}', ["whsec_a", "whsec_b"], "rk_test_a"],
  ['{"STRIPE_API_KEY":""}', [], null],
])("reads %j as an operator may have pasted it", async (text, webhookSecrets, apiKey) => {
  const { secrets } = setUp(text);
  expect([await secrets.stripeWebhookSecrets(), await secrets.stripeApiKey()]).toEqual([webhookSecrets, apiKey]);
});

test.each([
  ['{"STRIPE_WEBHOOK_SECRET": whsec_a}', /not JSON/],
  ['{"STRIPE_WEBHOOK_SECRET":["whsec_a"]}', /must be text/],
  ['{"format":"3","STRIPE_WEBHOOK_SECRET":"whsec_a"}', /newer billhook/],
])("says what is wrong with %s without quoting it", async (text, problem) => {
  const error = await setUp(text)
    .secrets.stripeWebhookSecrets()
    .catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UnavailableError);
  expect(error.message).toMatch(problem);
  expect(error.message).not.toContain("whsec");
});

test("a change shows within a minute, or within seconds when asked for, and a flood reads once", async () => {
  const { secrets, state, clock } = setUp("a");
  await Promise.all(Array.from({ length: 50 }, () => secrets.stripeWebhookSecrets({ fresh: true })));
  expect(state.reads).toBe(1);
  state.stripe = "b";
  await clock.sleep(3000);
  expect(await secrets.stripeWebhookSecrets()).toEqual(["a"]);
  expect(await secrets.stripeWebhookSecrets({ fresh: true })).toEqual(["b"]);
  state.stripe = "c";
  await clock.sleep(60_000);
  expect(await secrets.stripeWebhookSecrets()).toEqual(["c"]);
});

test("a failed read is not remembered", async () => {
  const { secrets, state } = setUp("");
  state.isDown = true;
  await expect(secrets.initialKeys()).rejects.toThrow(UnavailableError);
  state.isDown = false;
  expect(await secrets.initialKeys()).toEqual(["sk_guap_test_abc"]);
});

test("storing one value keeps the others, even ones written since the last read", async () => {
  const { secrets, state } = setUp("old");
  await secrets.stripeApiKey();
  state.stripe = '{"STRIPE_WEBHOOK_SECRET":"pasted","note":"mine"}';
  await secrets.storeStripeSecrets({ apiKey: "rk_test_a" });
  expect([await secrets.stripeWebhookSecrets(), await secrets.stripeApiKey()]).toEqual([["pasted"], "rk_test_a"]);
  await secrets.storeStripeSecrets({ webhookSecrets: ["a", "b"], apiKey: null });
  expect(JSON.parse(state.stripe)).toEqual({
    format: "1",
    note: "mine",
    STRIPE_WEBHOOK_SECRET: "a,b",
    STRIPE_API_KEY: "",
  });
});

describe("while Secrets Manager still gives the version before", () => {
  function deployment(lagMs: number) {
    const { state, clock, store, startFunction } = setUp("", lagMs);
    const start = () => ({ store, clock, secrets: startFunction(), settings: { mode: "test", catalogue: {} } });
    return { start, stored: () => JSON.parse(state.stripe) };
  }

  test.each(["the same", "another"])("storing the key from %s function keeps the signing secret", async (which) => {
    const { start, stored } = deployment(2000);
    const first = start();
    const second = which === "another" ? start() : first;
    await connectionState(second);
    await updateConnection(first, { signingSecrets: ["whsec_a"], endpointId: "we_1" });
    await updateConnection(second, { apiKey: "rk_test_abcd" });
    expect(stored()).toMatchObject({ STRIPE_WEBHOOK_SECRET: "whsec_a", STRIPE_API_KEY: "rk_test_abcd" });
    expect(await connectionState(start())).toMatchObject({ endpointId: "we_1", apiKeyEnding: "abcd" });
  });

  test("disconnecting removes what has just been stored", async () => {
    const { start, stored } = deployment(2000);
    await updateConnection(start(), { signingSecrets: ["whsec_a"], apiKey: "rk_test_abcd" });
    await updateConnection(start(), { signingSecrets: [], apiKey: null });
    expect(stored()).toMatchObject({ STRIPE_WEBHOOK_SECRET: "", STRIPE_API_KEY: "" });
  });

  test("a change is refused if that lasts, and erases nothing", async () => {
    const { start, stored } = deployment(60_000);
    await updateConnection(start(), { signingSecrets: ["whsec_a"] });
    await expect(updateConnection(start(), { apiKey: "rk_test_abcd" })).rejects.toThrow(UnavailableError);
    expect(stored().STRIPE_WEBHOOK_SECRET).toBe("whsec_a");
  });
});
