import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { readSingleton } from "../../../lib/engine/singletons.ts";
import { receivers } from "../../../lib/pipeline/delivery/receivers.ts";
import { ALL_RETRIES, MINUTE, read } from "../../support/billhook.ts";
import { config } from "../../support/config.ts";
import { all, names, setUpOutage } from "../operations/support.ts";

const declaring = (url: string) => ({ ...config, webhooks: { forwarding: [{ key: "app", url }] } });

test("the list shows who is failing, since when, and how much waits", async () => {
  const { billhook, app, cli, flaky, signUp } = await setUpOutage();
  const failingSince = new Date(billhook.clock.now()).toISOString();
  await signUp(...names(2));
  await billhook.advance(ALL_RETRIES);
  await signUp("org_late");
  const listed = await cli("receivers", "--json");
  expect(listed.json().endpoints).toMatchObject([
    { id: app.id, failingSince: null, open: { count: 0 }, failed: { count: 0 } },
    { id: flaky.id, failingSince, lastError: "HTTP 503", open: { count: 1 }, due: { count: 0 }, failed: { count: 2 } },
  ]);
  expect(listed.stdout).not.toContain("whsec_");
  expect((await cli("receivers")).stdout).toMatch(/customer.updated +1 +2 +HTTP 503 since/);
});

test("a paused receiver's deliveries wait without using attempts, and go at once when it is resumed", async () => {
  const { billhook, cli, flaky, outage, signUp, statuses } = await setUpOutage();
  await signUp("org_retrying");
  await cli("receivers", "pause", flaky.id);
  await signUp(...names(2));
  await billhook.api("POST", "/v1/webhook-endpoints/register", { url: flaky.url, events: ["customer.updated"] });
  await billhook.restart();
  await billhook.advance(60 * MINUTE);
  expect([await statuses(), flaky.deliveries.length]).toEqual([["pending", "pending", "retrying"], 1]);
  expect((await cli("customer", "org_0")).stdout).toContain("The receiver is paused.");

  outage.status = 200;
  await cli("receivers", "resume", flaky.id);
  await billhook.settle();
  expect(await statuses()).toEqual(["delivered", "delivered", "delivered"]);
  await billhook.advance(ALL_RETRIES);
  expect(flaky.deliveries.length).toBe(4);
});

test("removing a receiver resolves its failed, retrying and waiting deliveries", async () => {
  const { billhook, app, cli, flaky, signUp, statuses } = await setUpOutage();
  await signUp("org_failed");
  await billhook.advance(ALL_RETRIES);
  await signUp("org_retrying");
  await cli("receivers", "pause", flaky.id);
  await signUp("org_waiting");
  expect((await cli("receivers", "remove", flaky.id)).stderr).toContain("give up on 3 deliveries");
  expect((await cli("receivers", "remove", flaky.id, "--yes")).code).toBe(0);
  await signUp("org_after");
  expect(await statuses()).toEqual(["skipped", "skipped", "skipped"]);
  await billhook.advance(ALL_RETRIES);
  expect(flaky.deliveries.length).toBe(6);
  expect((await read(billhook, "/v1/attention")).items).toEqual([]);
  expect((await read(billhook, "/v1/webhook-endpoints")).endpoints).toMatchObject([{ id: app.id }]);
  expect((await cli("receivers", "resume", flaky.id)).stderr).toContain("no such receiver");
});

test("an attempt that fails for good while its receiver is being removed is resolved too", async () => {
  const { billhook, signUp } = await setUpOutage();
  const leaving = await billhook.receiver({
    events: ["customer.updated"],
    async answer() {
      if (leaving.deliveries.length < 5) return 500;
      await billhook.api("DELETE", `/v1/webhook-endpoints/${leaving.id}`);
      await expect.poll(() => all(billhook, "deliveries", `endpointId=${leaving.id}&status=retrying`)).toEqual([]);
      return 500;
    },
  });
  await signUp("org_1");
  await billhook.advance(2 * ALL_RETRIES);
  expect(await all(billhook, "deliveries", `endpointId=${leaving.id}`)).toMatchObject([{ status: "skipped" }]);
});

test("a declared receiver is removed through the config, which resolves its deliveries", async () => {
  const { billhook, cli, flaky, signUp, statuses } = await setUpOutage();
  await billhook.api("DELETE", `/v1/webhook-endpoints/${flaky.id}`);
  await billhook.restart({ config: declaring(flaky.url) });
  flaky.id = (await read(billhook, "/v1/webhook-endpoints")).endpoints.find(({ declared }) => declared).id;
  await signUp("org_1");
  await billhook.advance(ALL_RETRIES);
  expect(await cli("receivers", "remove", flaky.id, "--yes")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Take it out there and deploy"),
  });
  expect(new Set(await statuses())).toEqual(new Set(["failed"]));
  await billhook.restart({ config });
  expect(new Set(await statuses())).toEqual(new Set(["skipped"]));
});

test("receivers that come and go, as preview deployments do, do not pile up", async () => {
  const { billhook, flaky } = await setUpOutage();
  for (const name of names(40)) {
    const { body } = await billhook.api("POST", "/v1/webhook-endpoints/register", { url: flaky.url + name });
    await billhook.api("DELETE", `/v1/webhook-endpoints/${body.id}`);
  }
  const stored = await readSingleton(billhook.system.context.store, receivers);
  expect(stored.map(({ status }) => status)).toEqual(["active", "active", ...Array(11).fill("removed")]);
});

test("a test event goes to that receiver alone, and the exit code is its answer", async () => {
  const { billhook, app, cli, flaky, outage } = await setUpOutage();
  expect(await cli("receivers", "test", flaky.id)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("HTTP 503"),
  });
  outage.status = 204;
  expect(await cli("receivers", "test", flaky.id)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("HTTP 204"),
  });
  expect(flaky.events()[0]).toMatchObject({ type: "entitlements.updated", data: { customerId: "billhook_test" } });
  expect(app.deliveries).toEqual([]);
  expect((await read(billhook, "/v1/customers/report?customerId=billhook_test")).known).toBe(false);
});

test.each(["first", "last"])(
  "a rotation fails no delivery at an app that reads only the %s signature",
  async (which) => {
    const { billhook, cli, signUp } = await setUpOutage();
    let held: string;
    const app = await billhook.receiver({
      answer({ body, headers }) {
        const [time, ...signatures] = headers["guapocado-signature"].split(",").map((field) => field.split("=")[1]);
        const expected = createHmac("sha256", held).update(`${time}.${body}`).digest("hex");
        return signatures.at(which === "first" ? 0 : -1) === expected ? 200 : 401;
      },
    });
    held = app.signingSecret;
    const fresh = (await cli("receivers", "rotate", app.id)).stdout.trim();
    expect(fresh).not.toBe(held);
    expect((await cli("receivers", "rotate", app.id)).stdout.trim(), "repeating it adds no secret").toBe(fresh);
    await signUp("org_before");
    held = (await cli("receivers", "secret", app.id)).stdout.trim();
    await signUp("org_between");
    await cli("receivers", "rotate", app.id, "--finish");
    await signUp("org_after");
    const rows = await all(billhook, "deliveries", `endpointId=${app.id}`);
    expect(rows.map(({ status, attempts }) => [status, attempts.length])).toEqual(Array(9).fill(["delivered", 1]));

    held = app.signingSecret;
    expect((await cli("receivers", "test", app.id)).stdout, "the old secret has stopped").toContain("HTTP 401");
  },
);

test("a receiver can be added from the command line", async () => {
  const { cli, flaky } = await setUpOutage();
  const added = await cli(
    "receivers",
    "add",
    `${flaky.url}other`,
    "--events",
    "invoice.updated,usage.updated",
    "--json",
  );
  expect(added.json()).toMatchObject({
    events: ["invoice.updated", "usage.updated"],
    signingSecret: expect.stringMatching(/^whsec_/),
  });
});
