import { expect, onTestFinished, test, vi } from "vitest";
import { connect } from "../../lib/cli/common/connection.ts";
import { listen } from "../../lib/cli/listen.ts";
import { serve } from "../../lib/local/server.ts";
import { verifyGuapocadoSignature } from "../../lib/sdk/receiver/verify.ts";
import { names, setUpOutage } from "../features/operations/support.ts";
import { MINUTE } from "../support/billhook.ts";
import { config } from "../support/config.ts";
import { temporaryFolder } from "../support/folder.ts";

const relaying = { config: { ...config, webhooks: { devTunnel: true } } };

/** Starts a local app and `listen`, and waits until it has said its secret. */
async function startListening(billhook, options = {}, answers: number[] = []) {
  const [home, accepted, stop] = [process.cwd(), [], new AbortController()];
  let said = "";
  process.chdir(temporaryFolder());
  for (const stream of [process.stdout, process.stderr]) {
    vi.spyOn(stream, "write").mockImplementation((text) => {
      said += text;
      return true;
    });
  }
  const secret = () => /whsec_\w+/.exec(said)?.[0];
  const app = await serve(async ({ body: payload, headers }) => {
    const signature = headers["guapocado-signature"];
    const status =
      answers.shift() ?? ((await verifyGuapocadoSignature({ payload, secret: secret(), signature })) ? 200 : 401);
    if (status === 200) accepted.push(String(payload));
    return { status, headers: {}, body: "" };
  }, 0);
  const { api } = await connect({ url: billhook.url, key: billhook.serverKey });
  const running = listen(api, { to: app.url, ...options }, stop.signal, 10);
  onTestFinished(async () => {
    stop.abort();
    await running.finally(app.close);
    vi.restoreAllMocks();
    process.chdir(home);
  });
  await expect.poll(secret).toBeDefined();
  return { accepted, secret };
}

const bodies = ({ deliveries }) => deliveries.map(({ body }) => body);

test("new events reach the local app once each, signed, with their own bytes, past a failure", async () => {
  const { billhook, app, signUp } = await setUpOutage(relaying);
  await signUp("org_old");
  await billhook.advance(1000);
  const old = app.deliveries.length;
  const { accepted } = await startListening(billhook, {}, [500, 500]);
  for (const orgs of [names(120), ["org_soon"], ["org_later"]]) {
    await signUp(...orgs);
    await expect.poll(() => accepted.toSorted()).toEqual(bodies(app).slice(old).sort());
    await billhook.advance(MINUTE * 0.7);
  }
});

test("an event that is projected late is not missed", async () => {
  const { billhook, app, signUp } = await setUpOutage(relaying);
  const { accepted } = await startListening(billhook);
  const { store } = billhook.system.context;
  const feed = store.onEntry;
  store.onEntry = () => {};
  await signUp("org_stuck");
  store.onEntry = feed;
  for (const [n, org] of names(2).entries()) {
    await billhook.advance(2 * MINUTE);
    await signUp(org);
    await expect.poll(() => accepted.length).toBe(3 * (n + 1));
  }
  await billhook.advance(5 * MINUTE);
  expect(app.deliveries.length).toBe(9);
  await expect.poll(() => accepted.toSorted()).toEqual(bodies(app).sort());
});

test("it can stand in for a receiver, with its secret and its types", async () => {
  const { billhook, flaky, signUp } = await setUpOutage(relaying);
  const { accepted, secret } = await startListening(billhook, { receiver: flaky.id });
  await signUp("org_1").then(() => billhook.advance(1000));
  await signUp("org_2");
  await expect.poll(() => accepted).toEqual(bodies(flaky));
  expect(secret()).toBe(flaky.signingSecret);
});

test("it needs webhooks.devTunnel, and refuses a live deployment", async () => {
  const { billhook, cli, app } = await setUpOutage();
  const refusal = () => cli("listen", "--test", "--dev", "--to", app.url);
  expect(await refusal()).toMatchObject({ code: 1, stderr: expect.stringContaining("webhooks.devTunnel") });
  await billhook.restart(relaying);
  billhook.system.context.settings.mode = "live";
  expect(await refusal()).toMatchObject({ code: 1, stderr: expect.stringContaining("is live") });
});
