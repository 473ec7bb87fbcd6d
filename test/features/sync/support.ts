import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { RESTRICTED_KEY, SECRET_KEY, StripeAccount, StripeStandIn, seeded, startBillhook } from "billhook/testing";
import { onTestFinished, vi } from "vitest";
import { JOB_NAMES, readJob } from "../../../lib/features/sync/jobs.ts";
import { addCataloguePrices } from "../../../lib/testing/catalogue-prices.ts";
import { read, SECOND, START } from "../../support/billhook.ts";
import { cliFor } from "../../support/cli.ts";
import { config } from "../../support/config.ts";
import { temporaryFolder } from "../../support/folder.ts";

export const DAY_SECONDS = 86_400;

export function setEnvironment(values: Record<string, string | undefined>) {
  for (const [name, value] of Object.entries(values)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

export function jsonFile(value: unknown) {
  const file = join(temporaryFolder(), "file.json");
  writeFileSync(file, JSON.stringify(value));
  return file;
}

/** A system with a stand-in for Stripe, whose clock runs with the virtual one and is never behind the account's. */
export async function setUpStripe({ legacy = false, seed = 1, ...options } = {}) {
  const s = new StripeAccount({ now: START / SECOND, legacy, random: seeded(seed) });
  let lead = 0;
  const stripe = await new StripeStandIn(s, () => billhook.clock.now() + lead, { requestsPerSecond: 25 }).start();
  const given = { config, now: START, stripeApiUrl: stripe.url, stripeApiKey: RESTRICTED_KEY, ...options };
  const billhook = await startBillhook(given);
  onTestFinished(async () => {
    await billhook.close();
    await stripe.close();
  });
  setEnvironment({
    BILLHOOK_STRIPE_API_URL: stripe.url,
    STRIPE_API_KEY: undefined,
    STRIPE_RESTRICTED_KEY: undefined,
    STRIPE_WEBHOOK_SECRET: undefined,
  });

  async function isBusy() {
    const jobs = await Promise.all(JOB_NAMES.map((name) => readJob(billhook.system.context.store, name)));
    return jobs.some(([job]) => job?.status === "running");
  }

  /** Lets time pass on both clocks. */
  async function pass(ms: number) {
    lead = Math.max(lead, (s.now + 5) * SECOND - billhook.clock.now());
    await billhook.advance(ms);
    s.now = Math.ceil(stripe.now() / SECOND);
  }

  /** Moves the clock for as long as a job is running, or until `isEnough`. */
  async function runJobs(isEnough = () => false) {
    while ((await isBusy()) && !isEnough()) await billhook.advance(100);
  }

  async function cli(...words: string[]) {
    await pass(0);
    let isDone = false;
    const result = cliFor(billhook)(...words).finally(() => {
      isDone = true;
    });
    while (!isDone) await runJobs().then(() => sleep(5));
    await billhook.settle();
    s.now = Math.ceil(stripe.now() / SECOND);
    return result;
  }

  /** Builds history from before billhook was installed, whose events it never gets. */
  function longAgo<Result>(build: () => Result, days = 10): Result {
    const present = s.now;
    s.now -= days * DAY_SECONDS;
    const result = build();
    s.now = present;
    s.take();
    return result;
  }

  return { billhook, stripe, s, cli, pass, runJobs, longAgo, app: await billhook.receiver() };
}

/** All that the API says of a customer, but for when billhook learned it. */
export async function stateOf(billhook, customerId: string) {
  const asked = { customer: { id: customerId }, features: ["sso", "exports"], usage: ["api-calls"], limits: ["seats"] };
  const { customer, plans, ...context } = (await billhook.api("POST", "/v1/context", asked)).body;
  const { createdAt, updatedAt, ...details } = customer;
  const lists = ["subscriptions", "purchases", "invoices"].map((list) =>
    read(billhook, `/v1/${list}?limit=100&customerId=${customerId}`),
  );
  return Object.assign({ ...context, details }, ...(await Promise.all(lists)));
}

export const concernsOf = async (billhook) =>
  (await read(billhook, "/v1/attention")).items.map(({ kind, subjectId }) => `${kind} ${subjectId}`).sort();

export const lineOf = (price: string, quantity = 1, fields = {}) => ({
  id: `li_${price}`,
  object: "item",
  quantity,
  price: { id: price, lookup_key: null, product: `prod_${price}`, metadata: {}, ...fields },
});

/** Two changes of one second that leave no way to tell which came last. */
export function tie(s: StripeAccount, subscription) {
  s.wait();
  for (const status of ["unpaid", "active"])
    s.emit("customer.subscription.updated", Object.assign(subscription, { status }));
}

export async function connected(options = {}) {
  const world = await setUpStripe(options);
  addCataloguePrices(world.stripe, world.billhook.system.context.settings.catalogue);
  setEnvironment({ STRIPE_API_KEY: SECRET_KEY });
  await world.cli("stripe", "connect");
  setEnvironment({ STRIPE_API_KEY: undefined });
  return { ...world, endpoint: world.stripe.all("webhook_endpoint")[0] };
}

export const troubles = ({ checks }) =>
  checks.filter(({ status }) => status === "failed" || status === "warning").map((c) => `${c.status}: ${c.name}`);

export const withProduct = (key, changes) => ({
  ...config,
  products: config.products.map((product) => (product.key === key ? { ...product, ...changes } : product)),
});
