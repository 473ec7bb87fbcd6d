import { expect, test } from "vitest";
import { readSingleton } from "../../../lib/engine/singletons.ts";
import { apiKeys } from "../../../lib/features/keys/api-keys.ts";
import { KEY_KINDS } from "../../../lib/features/keys/callers.ts";
import { setUp } from "../../support/billhook.ts";
import { cliFor } from "../../support/cli.ts";

test("a key works from its creation to its revocation, and is shown once", async () => {
  const { billhook } = await setUp();
  const cli = cliFor(billhook);
  const { id, key } = (await cli("keys", "create", "web", "--client", "--json")).json();
  const check = async () => (await billhook.api("GET", "/v1/entitlements/sso/has?customerId=a", undefined, key)).status;
  expect([key.slice(0, 13), await check()]).toEqual(["ck_guap_test_", 200]);
  const listed = await cli("keys", "--json");
  expect(listed.json().keys[0]).toEqual({
    id,
    kind: "client",
    name: "web",
    hint: key.slice(-4),
    createdAt: expect.any(String),
  });
  await cli("keys", "revoke", id, "--yes");
  expect(await check()).toBe(401);
  expect((await cli("keys")).stdout).not.toContain(id);
});

test("the first server key can be replaced for good, but the last cannot be revoked", async () => {
  const { billhook } = await setUp();
  const cli = cliFor(billhook);
  const { id } = (await cli("keys", "--json")).json().keys.find(({ kind }) => kind === "server");
  expect((await cli("keys", "revoke", id, "--yes")).stderr).toContain("last server key");
  const serverKey = (await cli("keys", "create", "on call")).stdout.trim();
  await cli("keys", "revoke", id, "--yes");
  await billhook.restart();
  expect(await cli("keys")).toMatchObject({ code: 1, stderr: expect.stringMatching(/revoked.+BILLHOOK_SERVER_KEY/) });
  expect((await cliFor({ url: billhook.url, serverKey })("keys")).stdout).toContain("on call");
});

test("the command makes each kind of key, and a token", async () => {
  const { billhook } = await setUp();
  const cli = cliFor(billhook);
  for (const kind of ["read", "support"]) {
    const key = (await cli("keys", "create", `for ${kind}`, `--${kind}`)).stdout.trim();
    expect((await billhook.api("GET", "/v1/caller", undefined, key)).body).toEqual({
      kind,
      name: `for ${kind}`,
      mode: "test",
    });
  }
  expect(await cli("keys", "create", "both", "--read", "--support")).toMatchObject({ code: 1 });
  const token = (await cli("keys", "token", "acme", "--ttl", "60")).stdout.trim();
  expect((await billhook.api("GET", "/v1/entitlements/sso/has", undefined, token)).body).toBe(false);
  expect((await cli("keys", "token", "acme", "--ttl", "3601")).stderr).toContain("ttlSeconds");
});

test("format 1, which compares bare digests and takes all but a client key for a server key, matches no newer kind", async () => {
  const { billhook } = await setUp();
  for (const kind of KEY_KINDS) await billhook.api("POST", "/v1/keys", { kind, name: kind });
  const stored = await readSingleton(billhook.system.context.store, apiKeys);
  const matchable = stored.filter(({ hash }) => /^[0-9a-f]{64}$/.test(hash));
  expect(new Set(matchable.map(({ kind }) => kind))).toEqual(new Set(["server", "client"]));
  expect(stored.length - matchable.length).toBe(2);
});
