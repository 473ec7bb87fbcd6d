import { once } from "node:events";
import { connect } from "node:net";
import { Worker } from "node:worker_threads";
import { expect, onTestFinished, test } from "vitest";
import { createHttpTransport } from "../../../lib/pipeline/delivery/http-transport.ts";

/** It accepts nothing until it is released. Once its backlog is full, a handshake waits for its SYN to be sent again. */
const SERVER = `
  const { parentPort, workerData: gate } = require("node:worker_threads");
  const server = require("node:http").createServer((_, response) => response.end());
  server.listen({ host: "127.0.0.1", port: 0, backlog: 1 }, () => {
    parentPort.postMessage(server.address().port);
    Atomics.wait(gate, 0, 0, 20_000);
  });`;

test("a receiver with a slow handshake is reached, though its other address is out of reach", async () => {
  const gate = new Int32Array(new SharedArrayBuffer(4));
  const server = new Worker(SERVER, { eval: true, workerData: gate });
  const [port] = await once(server, "message");
  const fillers = Array.from({ length: 2 }, () => connect(port, "127.0.0.1").on("error", () => {}));
  await Promise.all(fillers.map((socket) => once(socket, "connect")));

  const resolve = async () => [
    { address: "127.0.0.1", family: 4 },
    { address: "::1", family: 6 },
  ];
  const { send, close } = createHttpTransport({ allowLoopback: true, clock: Date, resolve });
  onTestFinished(async () => {
    for (const socket of fillers) socket.destroy();
    await Promise.all([close(), server.terminate()]);
  });
  setTimeout(() => Atomics.notify(gate, 0, Atomics.store(gate, 0, 1)), 500);
  const receiver = { id: "whe_1", address: `http://app.localhost:${port}/`, signingSecrets: ["whsec_1"] };
  expect(await send({ receiver, event: { id: "evt_1" }, body: "{}" })).toMatchObject({ statusCode: 200, error: null });
});
