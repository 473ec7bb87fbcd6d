// What reconcile and backfill share: paging, rate limits, interruptions and honest endings.
import { randomBytes } from "node:crypto";
import { RESTRICTED_KEY } from "billhook/testing";
import { describe, expect, it } from "vitest";
import { UnavailableError } from "../../../lib/engine/store/errors.ts";
import { accessOf, owned, PRO, SECOND } from "../../support/billhook.ts";
import { concernsOf, lineOf, setUpStripe } from "./support.ts";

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

  it("goes on without the lists that a key of the first release may not read, and says so", async () => {
    const { billhook, stripe, s, cli, longAgo } = await setUpStripe();
    longAgo(() => s.subscribe(s.customer(), "price_pro", owned("ada")));
    stripe.keys.set(RESTRICTED_KEY, ["Payment Intents", "Credit Notes"]);
    const { code, stdout } = await cli(command);
    expect([code, await accessOf(billhook, "ada")]).toEqual([0, PRO]);
    expect(stdout).toMatch(
      /Not read: credit notes. Add Credit Notes Read.*\nNot read: payment intents. Add Payment Intents/,
    );
    expect((await cli(command)).stdout).not.toContain("agrees with Stripe");
  });

  it("does not end while a purchase waits for its line items", async () => {
    const { billhook, stripe, s, cli, longAgo } = await setUpStripe();
    const { id } = longAgo(() => s.checkout(s.customer(), owned("ada")));
    stripe.lineItems.set(id, Array(11).fill(lineOf("price_x", 1, { lookup_key: "lifetime" })));
    let refusals = 2;
    stripe.before = ({ path }) => (path.endsWith("/line_items") && refusals-- > 0 ? 503 : undefined);
    expect((await cli(command)).code).toBe(0);
    expect(await accessOf(billhook, "ada")).toMatchObject({ exports: true });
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

  it.each([0.2, 2])("gets through a list whose objects take Stripe %d s each", async (seconds) => {
    const { billhook, stripe, cli } = await withSubscribers();
    let timeouts = 0;
    const slow = stripe.client(RESTRICTED_KEY, async ({ path, query, timeoutMs }, send) => {
      const limit = path === "/v1/subscriptions" ? Number(new URLSearchParams(query).get("limit")) : 0;
      billhook.clock.jump(Math.min(timeoutMs, limit * seconds * SECOND));
      if (limit * seconds * SECOND < timeoutMs) return send();
      timeouts++;
      throw new Error("Timed out");
    });
    billhook.system.context.stripe = async () => slow;
    expect((await cli("backfill", "--json")).json()).toMatchObject(complete);
    expect(timeouts).toBe(seconds === 2 ? 2 : 0);
  });

  it("asks for full pages again once an outage is over", async () => {
    const { stripe, cli, pagesServed } = await withSubscribers();
    let refusals = 5;
    stripe.before = ({ path }) => (path === "/v1/subscriptions" && refusals-- > 0 ? 500 : undefined);
    expect((await cli("backfill", "--json")).json()).toMatchObject(complete);
    expect(pagesServed().map(({ params }) => Number(params.limit))).toEqual([1, 2, 4, 8, 16, 32, 64, 96, 96]);
  });

  it("takes no more of a page than fits in one transaction", async () => {
    const { s, cli, longAgo } = await setUpStripe();
    const description = () => randomBytes(75_000).toString("base64");
    longAgo(() => Array.from({ length: 70 }, () => s.customer({ description: description() })));
    expect((await cli("backfill", "--json")).json()).toMatchObject({ status: "succeeded", applied: 70 });
  });

  it("fails when a task that an import left behind does", async () => {
    const { billhook, stripe, s, cli, longAgo } = await setUpStripe();
    longAgo(() => s.checkout(s.customer(), owned("ada")));
    const client = stripe.client();
    client.checkout.sessions.listLineItems = () => ({ autoPagingToArray: () => Promise.reject(new Error("A bug")) });
    billhook.system.context.stripe = async () => client;
    stripe.lineItems.set(stripe.all("checkout.session")[0].id, Array(11).fill(lineOf("price_x")));
    const { status, findings } = (await cli("backfill", "--json")).json();
    expect([status, findings]).toMatchObject(["failed", [{ problem: "failed", id: "task.fetchLineItems" }]]);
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
      "lacks Payment Disputes Read. Add it",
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
