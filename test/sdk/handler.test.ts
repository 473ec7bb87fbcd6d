import { verifyGuapocadoSignature } from "billhook/sdk";
import { describe, expect, test } from "vitest";
import { updateSingleton } from "../../lib/engine/singletons.ts";
import { newSigningSecret, receivers } from "../../lib/pipeline/delivery/receivers.ts";
import { signatureHeader } from "../../lib/pipeline/delivery/signatures.ts";
import { SECOND } from "../support/billhook.ts";
import { setUpProcesses } from "./support.ts";

const novel = (id = "evt_1") =>
  JSON.stringify({ id, type: "constructor", createdAt: "2030-01-01T00:00:00Z", data: {} });

describe("verifyGuapocadoSignature", () => {
  const [payload, now] = ['{"name":"Zoë 山田"}', 1_900_000_000_000];
  const signature = signatureHeader(payload, ["old", "new"], now);
  const verify = (changes) => verifyGuapocadoSignature({ payload, secret: "new", signature, now, ...changes });

  test.each([
    {},
    { secret: "old" },
    { secret: ["other", "new"] },
    { payload: new TextEncoder().encode(payload) },
    { now: now + 300_000 },
    { now: now + 301_000, toleranceSeconds: 400 },
  ])("accepts %j", async (changes) => expect(await verify(changes)).toBe(true));

  test.each([
    { secret: "other" },
    { secret: [] },
    { secret: undefined },
    { secret: "", signature: signatureHeader(payload, [""], now) },
    { payload: `${payload} ` },
    { now: now + 301_000 },
    { now: now - 301_000 },
    { toleranceSeconds: Number.NaN },
    { signature: null },
    { signature: "t=1900000000,v1=zz" },
    { signature: signature.replace("t=1900000000", "t=1900000001") },
    { signature: signature.replaceAll("v1=", "v0=") },
  ])("refuses %j", async (changes) => expect(await verify(changes)).toBe(false));
});

test("only an authentic event reaches a hook", async () => {
  const { app, process, signed } = await setUpProcesses();
  const seen = [];
  const handler = process().local.handler({ onEvent: ({ event }) => seen.push(event.type) });
  const endless = new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(65_536)) });
  const read = signed(novel());
  await read.text();
  const refused = [
    [401, new Request(app.url, { method: "POST", body: novel() })],
    [401, signed(novel(), "whsec_other")],
    [400, signed("{")],
    [400, signed("null")],
    [400, signed(novel().replace("constructor", "subscription.updated"))],
    [400, signed(novel().replace("2030-01-01T00:00:00Z", "soon"))],
    [405, new Request(app.url, { method: "PUT" })],
    [413, new Request(app.url, { method: "POST", headers: signed("").headers, body: endless, duplex: "half" })],
    [500, read],
  ];
  for (const [status, request] of refused) expect((await handler(request)).status).toBe(status);
  expect(seen).toEqual([]);

  expect(await (await handler(signed(novel()))).json()).toEqual({ received: true, ignored: true });
  expect(await (await handler(signed(novel()))).json()).toEqual({ received: true, deduplicated: true });
  expect(seen).toEqual(["constructor"]);
});

test("a GET registers the configured URL, never the request's, and shows no secret", async () => {
  const { app, process } = await setUpProcesses();
  const response = await process().local.handler()(new Request("https://elsewhere.example/"));
  expect(await response.json()).toEqual({
    ok: true,
    registered: true,
    endpointId: app.id,
    status: "active",
    url: app.url,
  });
});

test("a new secret is fetched, and bad signatures cannot make that frequent", async () => {
  const { billhook, process, signed } = await setUpProcesses();
  let calls = 0;
  const handler = process({ fetch: (url, init) => ++calls && fetch(url, init) }).local.handler();
  await Promise.all(Array.from({ length: 10 }, () => handler(signed(novel(), "whsec_other"))));
  expect(calls).toBe(1);

  const secret = newSigningSecret();
  await updateSingleton(billhook.system.context, receivers, (all) => [{ ...all[0], signingSecrets: [secret] }]);
  await billhook.advance(30 * SECOND);
  expect((await handler(signed(novel(), secret))).status).toBe(200);
  expect((await handler(signed(novel("evt_2")))).status).toBe(401);
  expect(calls).toBe(2);
});

test("with no way to a secret it answers 503 and says why, until another process has registered", async () => {
  const { app, process, signed, errors } = await setUpProcesses();
  const manual = process({ webhook: { publicUrl: app.url, autoRegister: false } });
  for (const { local } of [manual, process({ webhook: {} }), process({ apiKey: "sk_guap_test_unknown" })]) {
    expect((await local.handler()(signed(novel()))).status).toBe(503);
  }
  expect(errors.map(({ error }) => error.message)).toEqual([
    expect.stringContaining("Call register()"),
    "webhook.publicUrl is required",
    "The API key is unknown or revoked",
  ]);

  await process().local.register();
  expect((await manual.local.handler()(signed(novel()))).status).toBe(200);
});
