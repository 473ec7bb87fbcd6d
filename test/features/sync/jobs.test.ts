// What reconcile and backfill share: paging, rate limits, interruptions and honest endings.
import { describe, expect, it } from "vitest";
import { UnavailableError } from "../../../lib/engine/store/errors.ts";
import { accessOf, owned, PRO } from "../../support/billhook.ts";
import { RESTRICTED_KEY } from "../../support/stripe-stand-in.ts";
import { concernsOf, setUpStripe } from "./support.ts";

const SUBSCRIPTIONS = 250;

async function withSubscribers() {
  const world = await setUpStripe();
  const { s, stripe, longAgo } = world;
  const subscriptions = longAgo(() => {
    const customer = s.customer();
    return Array.from({ length: SUBSCRIPTIONS }, (_, n) => s.subscribe(customer, "price_pro", owned(`user_${n}`)));
  });
  const pagesServed = () =>
    stripe.requests.filter(({ path, status }) => path === "/v1/subscriptions" && status === 200);
  const onLaterPages =
    (status) =>
    ({ params }) =>
      params.starting_after ? status : undefined;
  return { ...world, subscriptions, pagesServed, onLaterPages };
}

const complete = { status: "succeeded", read: { subscriptions: SUBSCRIPTIONS }, applied: SUBSCRIPTIONS + 1 };

describe.each(["reconcile", "backfill"])("%s", (command) => {
  it("backs off while Stripe refuses, stops without claiming success, and resumes where it was", async () => {
    const { billhook, stripe, cli, pagesServed, onLaterPages } = await withSubscribers();
    stripe.before = onLaterPages(429);
    const first = await cli(command);
    expect(first.code).toBe(1);
    expect(first.stdout).toContain("Incomplete: it stopped at subscriptions. Stripe answered 429 (rate_limit).");
    const refusals = stripe.requests.filter(({ status }) => status === 429).map(({ at }) => at);
    const pauses = refusals.slice(1).map((at, n) => (at - refusals[n]) / 1000);
    expect(pauses).toEqual([1, 2, 4, 8, 16, 32, 60, 60, 60, 60]);

    stripe.before = () => undefined;
    expect((await cli(command, "--json")).json()).toMatchObject(complete);
    expect(pagesServed()).toHaveLength(3);
    expect(await accessOf(billhook, "user_0")).toEqual(PRO);
  });

  it("fails when one object cannot be read, and imports the rest", async () => {
    const { billhook, cli, subscriptions } = await withSubscribers();
    subscriptions[1].items = null;
    const { code, stdout } = await cli(command);
    expect(code).toBe(1);
    expect(stdout).toMatch(new RegExp(`failed +${subscriptions[1].id} +data.object.items`));
    expect(stdout).toContain("Incomplete: 1 could not be read or applied");
    expect(await concernsOf(billhook)).toEqual([expect.stringMatching(/^failed_event task_/)]);
    for (const id of ["user_0", "user_2"]) expect(await accessOf(billhook, id)).toEqual(PRO);
    expect((await cli(command, "--dry-run")).code).toBe(1);
  });

  it("names the remedy when no key is stored", async () => {
    const { cli } = await setUpStripe({ stripeApiKey: undefined });
    expect(await cli(command)).toMatchObject({ code: 1, stderr: expect.stringContaining("billhook stripe connect") });
  });
});

describe("a job", () => {
  it("goes on after a restart, and a second command joins it", async () => {
    const { billhook, cli, runJobs, pagesServed } = await withSubscribers();
    const { job } = (await billhook.api("POST", "/v1/stripe/jobs/backfill")).body;
    await runJobs(() => pagesServed().length > 0);
    expect((await billhook.api("POST", "/v1/stripe/jobs/backfill", { deliver: true })).status).toBe(409);
    await billhook.restart();

    expect((await cli("backfill", "--json")).json()).toMatchObject({ ...complete, id: job.id });
    expect(pagesServed()).toHaveLength(3);
  });

  it("is given up by --restart", async () => {
    const { billhook, cli } = await withSubscribers();
    const { job } = (await billhook.api("POST", "/v1/stripe/jobs/backfill", { deliver: true })).body;
    await billhook.settle();
    const report = (await cli("backfill", "--restart", "--json")).json();
    expect(report).toMatchObject({ status: "succeeded", read: complete.read });
    expect(report.id).not.toBe(job.id);
  });

  it("counts nothing twice when the store loses its answers", async () => {
    const { billhook, cli } = await withSubscribers();
    const { store } = billhook.system.context;
    const write = store.write.bind(store);
    let steps = 0;
    store.write = async (writes) => {
      const isStep = writes.some(({ item }) => item?.pk === "job#backfill" && item.version > 1);
      const fault = isStep ? ++steps % 3 : 0;
      if (fault !== 1) await write(writes);
      if (fault) throw new UnavailableError("Timed out");
    };
    expect((await cli("backfill", "--json")).json()).toMatchObject(complete);
  });

  it("stops when a step itself fails, and can be resumed", async () => {
    const { stripe, cli } = await withSubscribers();
    const { now } = stripe;
    stripe.after = () => {
      stripe.now = () => {
        stripe.now = now;
        return Number.NaN;
      };
    };
    expect(await cli("backfill")).toMatchObject({ code: 1, stdout: expect.stringContaining("no Date header") });
    stripe.after = () => {};
    expect((await cli("backfill", "--json")).json()).toMatchObject(complete);
  });

  it("starts a list again when the object that it was to go on from has been deleted", async () => {
    const { stripe, s, cli, longAgo } = await setUpStripe();
    longAgo(() => Array.from({ length: 100 }, (_, n) => s.customer(owned(`user_${n}`))));
    stripe.before = ({ params }) => {
      if (params.starting_after && s.objects.size === 100) s.objects.delete(params.starting_after);
    };
    expect((await cli("backfill", "--json")).json()).toMatchObject({ status: "succeeded", applied: 100 });
  });

  it("fails when a missed event cannot be applied", async () => {
    const { s, cli } = await setUpStripe();
    const { id } = s.emit("customer.subscription.updated", { id: "sub_broken" });
    const { status, findings } = (await cli("reconcile", "--json")).json();
    expect(status).toBe("failed");
    expect(findings).toContainEqual(expect.objectContaining({ problem: "failed", id }));
  });

  it.each([
    [
      "lacks a permission",
      (keys) => keys.set(RESTRICTED_KEY, ["Payment Disputes"]),
      "(rak_dispute_read). In its Dashboard, allow",
    ],
    ["has been revoked", (keys) => keys.delete(RESTRICTED_KEY), "does not accept the stored API key"],
  ])("stops at once when the key %s, and never shows the key", async (_, change, expected) => {
    const { billhook, stripe, cli } = await setUpStripe();
    change(stripe.keys);
    const { code, stdout, stderr } = await cli("reconcile");
    expect({ code, stdout }).toEqual({ code: 1, stdout: expect.stringContaining(expected) });
    expect(stripe.requests.filter(({ status }) => status !== 200)).toHaveLength(1);
    expect(stdout + stderr + JSON.stringify(billhook.reports)).not.toContain(RESTRICTED_KEY);
  });

  it("reads nothing with a key of the other mode", async () => {
    const { stripe, cli } = await setUpStripe({ stripeApiKey: "rk_live_other" });
    expect(await cli("backfill")).toMatchObject({ code: 1, stdout: expect.stringContaining("not a test key") });
    expect(stripe.requests).toEqual([]);
  });
});
