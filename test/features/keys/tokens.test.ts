import { createHmac } from "node:crypto";
import { expect, test, vi } from "vitest";
import { readSingleton } from "../../../lib/engine/singletons.ts";
import { apiKeys } from "../../../lib/features/keys/api-keys.ts";
import { createCustomerClient } from "../../../lib/sdk/client/browser.ts";
import { createGuapocadoClient } from "../../../lib/sdk/client/client.ts";
import { MINUTE, owned, SECOND, setUp } from "../../support/billhook.ts";

async function setUpTokens() {
  const { billhook, s, cus } = await setUp();
  s.subscribe(cus, "price_pro", owned("äcme/1"));
  await billhook.send();
  const server = createGuapocadoClient({ apiUrl: billhook.url, apiKey: billhook.serverKey, customerId: "äcme/1" });
  const has = (token: string, query = "") => billhook.api("GET", `/v1/entitlements/sso/has${query}`, undefined, token);
  return { billhook, server, has };
}

test("a token reads its own customer and no other, in one round trip, until it expires", async () => {
  const { billhook, server, has } = await setUpTokens();
  const { token, expiresAt } = await server.tokens.create();
  expect(Date.parse(expiresAt) - billhook.clock.now()).toBe(15 * MINUTE);
  const reads = vi.spyOn(billhook.system.context.store, "get");
  expect(await has(token)).toEqual({ status: 200, body: true });
  expect(reads).toHaveBeenCalledTimes(1);
  expect((await has(token, "?customerId=%C3%A4cme/1")).body).toBe(true);
  expect(await has(token, "?customerId=other")).toEqual({
    status: 403,
    body: { error: "The token is for another customerId" },
  });
  await billhook.skip(15 * MINUTE - SECOND);
  expect((await has(token)).status).toBe(200);
  await billhook.skip(SECOND);
  expect(await has(token)).toEqual({ status: 401, body: { error: "The token has expired" } });
});

test("a token that was altered, or signed with a weaker key, is refused", async () => {
  const { billhook, server, has } = await setUpTokens();
  const [head, claims, signature] = (await server.tokens.create()).token.split(".");
  const [, otherClaims] = (await server.tokens.create({ customerId: "other" })).token.split(".");
  const keys = await readSingleton(billhook.system.context.store, apiKeys);
  const signedWith = (wanted: string) => {
    const { id, hash } = keys.find(({ kind }) => kind === wanted);
    const signed = `ct_guap_test_${id}.${claims}`;
    return `${signed}.${createHmac("sha256", hash).update(signed).digest("base64url")}`;
  };
  expect((await has(signedWith("server"))).status).toBe(200);
  for (const token of [`${head}.${otherClaims}.${signature}`, `${head}.${claims}.`, head, signedWith("client")]) {
    expect((await has(token)).status).toBe(401);
  }
});

test("a token ends with the key that issued it", async () => {
  const { billhook, has } = await setUpTokens();
  const { id, key } = (await billhook.api("POST", "/v1/keys", { kind: "server", name: "app" })).body;
  const { token } = (await billhook.api("POST", "/v1/tokens", { customerId: "a" }, key)).body;
  expect((await has(token)).status).toBe(200);
  await billhook.api("DELETE", `/v1/keys/${id}`);
  expect((await has(token)).status).toBe(401);
});

test("the browser's client shares a token, and asks for another when it expires or could not be had", async () => {
  const { billhook, server } = await setUpTokens();
  const getToken = vi.fn(() => server.tokens.create()).mockRejectedValueOnce(new Error("offline"));
  const browser = createCustomerClient({ apiUrl: billhook.url, getToken });
  const read = async () => [...(await Promise.all([browser.has("sso"), browser.has("exports")]))];
  await expect(read()).rejects.toThrow("offline");
  expect([await read(), getToken.mock.calls.length]).toEqual([[true, false], 2]);
  await billhook.skip(20 * MINUTE);
  expect([await read(), getToken.mock.calls.length]).toEqual([[true, false], 3]);
});
