import { expect, test } from "vitest";
import { keysRoutes } from "../../../lib/api/routes/keys/index.ts";
import { operationsRoutes } from "../../../lib/api/routes/operations/index.ts";
import { receiversRoutes } from "../../../lib/api/routes/receivers/index.ts";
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

test("no operators' route takes a client key", async () => {
  const { billhook } = await setUp();
  for (const { method, path } of [...operationsRoutes, ...receiversRoutes, ...keysRoutes]) {
    const { status } = await billhook.api(method, path.replace(":id", "x"), undefined, billhook.clientKey);
    expect(status, `${method} ${path}`).toBe(403);
  }
});
