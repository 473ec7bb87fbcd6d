import { expect, test } from "vitest";
import { storedSecrets } from "../../lib/aws/stored-secrets.ts";
import { UnavailableError } from "../../lib/engine/store/errors.ts";
import { instantClock } from "./scripted-aws.ts";

function setUp(stripe: string) {
  const state = { stripe, key: '{"prefix":"sk_guap_test_","random":"abc"}', reads: 0, isDown: false };
  const vault = {
    async read(id) {
      state.reads++;
      if (state.isDown) throw new UnavailableError("down");
      return state[id];
    },
    async write(id, text) {
      state[id] = text;
    },
  };
  const clock = instantClock();
  const ids = { stripeSecretId: () => "stripe", serverKeySecretId: () => "key" };
  return { state, clock, secrets: storedSecrets({ vault: async () => vault, clock, ...ids }) };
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
  ['{"format":"2","STRIPE_WEBHOOK_SECRET":"whsec_a"}', /newer billhook/],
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
