import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { addressProblem, isAllowedAddress } from "../../../lib/pipeline/delivery/address-guard.ts";
import { createHttpTransport } from "../../../lib/pipeline/delivery/http-transport.ts";

const NOW = 1_800_000_000_000;
const BODY = '{"name":"Zoë 山田"}';

function transport(options = {}) {
  const { send, close } = createHttpTransport({ allowLoopback: true, clock: { now: () => NOW }, ...options });
  onTestFinished(close);
  return (address: string, signingSecrets = ["whsec_1"]) =>
    send({ receiver: { id: "whe_1", address, signingSecrets }, event: { id: "evt_1" }, body: BODY });
}

/** A receiver on loopback. */
async function listen(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const seen = {
      url: request.url,
      headers: request.headers,
      body: await text(request),
      closed: once(response, "close"),
    };
    requests.push(seen);
    answer(response, seen);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

const signature = (secret: string, t = NOW / 1000) => createHmac("sha256", secret).update(`${t}.${BODY}`).digest("hex");

describe("an attempt", () => {
  test("posts the exact bytes with its headers, signed afresh", async () => {
    const { url, requests } = await listen((response) => response.writeHead(204).end());
    let now = NOW;
    const send = transport({ clock: { now: () => now } });
    expect(await send(`${url}/hook?a=1`)).toEqual({ statusCode: 204, error: null, response: null });
    now += 60_000;
    await send(url);
    const headers = { "content-type": "application/json", "guapocado-endpoint-id": "whe_1" };
    expect(requests[0]).toMatchObject({ url: "/hook?a=1", body: BODY, headers });
    expect(requests.map((request) => request.headers["guapocado-signature"])).toEqual(
      [NOW / 1000, now / 1000].map((t) => `t=${t},v1=${signature("whsec_1", t)}`),
    );
  });

  test("keeps the start of a refusal, apart from the error", async () => {
    const { url } = await listen((response) => response.writeHead(500).end("x".repeat(2000)));
    expect(await transport()(url)).toEqual({ statusCode: 500, error: "HTTP 500", response: "x".repeat(512) });
  });

  test.each([301, 302, 307, 308])("fails on a %i, which it does not follow", async (status) => {
    const { url, requests } = await listen((response) => response.writeHead(status, { location: "/moved" }).end());
    expect(await transport()(url)).toMatchObject({ statusCode: status, error: expect.stringMatching(/redirects/) });
    expect(requests).toHaveLength(1);
  });

  test("fails when the connection is dropped", async () => {
    const { url } = await listen((response) => response.destroy());
    expect(await transport()(url)).toMatchObject({
      statusCode: null,
      error: expect.stringMatching(/connection failed/),
    });
  });

  test.each([
    ["says nothing", () => {}],
    ["only says that it is busy", (response) => response.writeProcessing()],
  ])("gives up on a receiver that %s, and hangs up", async (_, answer) => {
    const { url, requests } = await listen(answer);
    const result = await transport({ timeoutMs: 200 })(url);
    expect(result).toMatchObject({ statusCode: null, error: expect.stringMatching(/No answer/) });
    await Promise.all(requests.map(({ closed }) => closed));
  });

  test("gives up on a name that never resolves", async () => {
    const connector = (lookup) => (options) => lookup(options.hostname, { all: true }, () => {});
    const send = transport({ timeoutMs: 20, resolve: () => new Promise(() => {}), connector });
    expect((await send("https://app.example.com/")).error).toMatch(/No answer/);
  });

  test.each([
    [200, null],
    [500, "HTTP 500"],
  ])("goes by the status %i when the body never ends", async (statusCode, error) => {
    const { url, requests } = await listen((response) => response.writeHead(statusCode).write("x".repeat(100_000)));
    // With so long a deadline, only the cap on the body can end the attempt.
    expect(await transport({ timeoutMs: 3_600_000 })(url)).toMatchObject({ statusCode, error });
    await requests[0].closed;
  });

  test("goes by the status when the body stalls", async () => {
    const { url } = await listen((response) => response.writeHead(200).write("x"));
    expect(await transport({ timeoutMs: 2000 })(url)).toMatchObject({ statusCode: 200, error: null });
  });
});

describe("during a rotation", () => {
  const readingLastSignature =
    (secret: string) =>
    (response, { headers }) => {
      const { v1 } = Object.fromEntries(headers["guapocado-signature"].split(",").map((part) => part.split("=")));
      response.writeHead(v1 === signature(secret) ? 200 : 401).end();
    };

  test.each([
    ["whsec_old", 200, 1],
    ["whsec_new", 200, 2],
    ["whsec_other", 401, 2],
  ])("a verifier that reads only the last v1 and holds %s ends with %i", async (secret, statusCode, count) => {
    const { url, requests } = await listen(readingLastSignature(secret));
    expect((await transport()(url, ["whsec_new", "whsec_old"])).statusCode).toBe(statusCode);
    expect(requests).toHaveLength(count);
  });

  test("a failure that is not about the signature is not sent twice", async () => {
    const { url, requests } = await listen((response) => response.writeHead(500).end());
    await transport()(url, ["whsec_new", "whsec_old"]);
    expect(requests).toHaveLength(1);
  });
});

describe("the address guard", () => {
  const PUBLIC = ["93.184.216.34", "2606:2800:220:1::1"];
  const PRIVATE = [
    ...["127.0.0.1", "10.0.0.1", "172.16.0.1", "192.168.0.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"],
    ...["::", "::1", "fe80::1", "fd00::1", "fec0::1"],
    // IPv4 inside IPv6: mapped, compatible, NAT64 and 6to4.
    ...["::ffff:10.0.0.1", "::a00:1", "64:ff9b::a00:1", "64:ff9b:1::a00:1", "2002:a00:1::"],
  ];

  /** It opens no socket whatever the guard does: it only notes what it would have dialled. */
  function guarded(answers: string[][], { all = true } = {}) {
    const dialled: string[] = [];
    const resolve = async () => answers.shift().map((address) => ({ address, family: address.includes(":") ? 6 : 4 }));
    const connector = (lookup) => (options, done) => {
      const dial = (addresses) => {
        dialled.push(...addresses);
        done(Object.assign(new Error("not dialled"), { code: "NOT_DIALLED" }), null);
      };
      // A socket looks up only names.
      if (!options.hostname.endsWith(".example.com")) return queueMicrotask(() => dial([options.hostname]));
      lookup(options.hostname, { all }, (error, found) =>
        error ? done(error, null) : dial(all ? found.map(({ address }) => address) : [found]),
      );
    };
    return { send: transport({ allowLoopback: false, resolve, connector }), dialled };
  }

  test.each(PRIVATE)("refuses %s, in a URL or behind a name, even beside a public address", async (address) => {
    const { send, dialled } = guarded([[address], [PUBLIC[0], address]]);
    const host = address.includes(":") ? `[${address}]` : address;
    for (const url of [`https://${host}/`, "https://a.example.com/", "https://b.example.com/"]) {
      expect((await send(url)).error).toMatch(/private, loopback or link-local/);
    }
    expect(dialled).toEqual([]);
  });

  test.each([true, false])("dials the very addresses that it checked, each time anew (all: %s)", async (all) => {
    const { send, dialled } = guarded([PUBLIC, ["10.0.0.1"]], { all });
    expect((await send("https://app.example.com/")).error).toMatch(/NOT_DIALLED/);
    expect((await send("https://app.example.com/")).error).toMatch(/private/);
    expect(dialled).toEqual(all ? PUBLIC : [PUBLIC[0]]);
  });

  test.each([
    ["http://app.example.com/", /HTTPS/],
    ["ftp://app.example.com/", /HTTPS/],
    ["https://user:password@app.example.com/", /user name or password/],
    ["https://localhost./", /loopback/],
    ["https://app.localhost/", /loopback/],
    ["https://2130706433/", /loopback/],
    ["https://0x7f.1/", /loopback/],
    ["app.example.com", /not a URL/],
  ])("refuses %s before it looks anything up", async (url, cause) => {
    const { send, dialled } = guarded([PUBLIC]);
    expect((await send(url)).error).toMatch(cause);
    expect(dialled).toEqual([]);
  });

  test("locally it allows loopback, over plain HTTP too, and nothing else that is private", () => {
    expect(PRIVATE.filter((address) => isAllowedAddress(address, true))).toEqual(["127.0.0.1", "::1"]);
    expect(addressProblem("http://localhost:3000/", true)).toBeNull();
    expect(addressProblem("http://[::1]:3000/", true)).toBeNull();
    expect(addressProblem("http://app.example.com/", true)).toMatch(/HTTPS/);
    expect(addressProblem("https://10.0.0.1/", true)).toMatch(/private/);
  });
});
