import { request } from "undici";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "../../lib/cli/common/connection.ts";
import { startConsole } from "../../lib/cli/console.ts";
import { read, setUp } from "../support/billhook.ts";

async function setUpConsole() {
  const world = await setUp();
  const server = await startConsole(await connect({ url: world.billhook.url, key: world.billhook.serverKey }), {
    port: 0,
  });
  onTestFinished(server.close);
  const own = { "x-billhook-console": server.link.split("=")[1], origin: server.url };
  const call = async (method: string, path: string, headers = {}) => {
    const { statusCode, body } = await request(`${server.url}/console/api${path}`, {
      method,
      headers: { ...own, ...headers },
    });
    await body.dump();
    return statusCode;
  };
  return { ...world, server, call };
}

test("only the console's own page, with its token, can act", async () => {
  const { billhook, app, call } = await setUpConsole();
  const pause = (headers) => call("POST", `/v1/webhook-endpoints/${app.id}/pause`, headers);
  const status = async () => (await read(billhook, `/v1/webhook-endpoints/${app.id}`)).endpoint.status;
  expect(await pause({ "x-billhook-console": undefined })).toBe(401);
  expect(await pause({ "x-billhook-console": "guess" })).toBe(401);
  expect(await pause({ origin: app.url.slice(0, -1) })).toBe(403);
  expect(await pause({ origin: "null" })).toBe(403);
  expect(await pause({ host: "rebound.test", origin: "http://rebound.test" })).toBe(403);
  expect(await status()).toBe("active");
  expect([await pause({}), await status()]).toEqual([200, "paused"]);
});

test("even with the token it gives out no key or secret, and destroys nothing", async () => {
  const { app, call } = await setUpConsole();
  for (const route of [
    "POST /v1/keys",
    `GET /v1/webhook-endpoints/${app.id}/secret`,
    `POST /v1/webhook-endpoints/${app.id}/rotation`,
    `DELETE /v1/webhook-endpoints/${app.id}`,
    "POST /v1/webhook-endpoints/register",
    "POST /v1/customers/erasure",
    "POST /v1/deliveries/discard",
  ]) {
    expect(await call(...route.split(" ")), route).toBe(403);
  }
});

test("the page cannot be framed or run foreign code, and only its own files are served", async () => {
  const { server } = await setUpConsole();
  const page = await fetch(server.url);
  expect(await page.text()).toContain("<title>billhook</title>");
  expect(page.headers.get("content-security-policy")).toMatch(
    /default-src 'none'; script-src 'self';.+frame-ancestors 'none'/,
  );
  for (const name of ["constructor", "..%2Fcli.js"])
    expect((await fetch(`${server.url}/console/${name}`)).status).toBe(404);
});
