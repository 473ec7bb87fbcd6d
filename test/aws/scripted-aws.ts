// An AWS that answers from a script, for the failures that no local engine produces.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";
import { CLIENT_OPTIONS } from "../../lib/aws/calls.ts";
import { awsEnvironment, clientOptions } from "../cloud/harness/engines.ts";
import { errorResponse, type WireResponse } from "../cloud/harness/wire.ts";

export const NOW = Date.UTC(2030, 0, 1);

/** The connection is cut after the request has arrived. */
export const LOST = "lost";

/** No answer ever comes. */
export const SILENT = "silent";

export const ok = (body = {}): WireResponse => ({ status: 200, headers: {}, body: JSON.stringify(body) });
export const refusal = (type: string, more = {}) => errorResponse(400, type, more);
export const BROKEN = errorResponse(500, "InternalServerError");

/** A pause takes no real time. */
export function instantClock() {
  const clock = {
    time: NOW,
    now: () => clock.time,
    async sleep(ms: number) {
      clock.time += ms;
    },
  };
  return clock;
}

/** The last answer repeats. */
export async function scriptedAws(...answers: (WireResponse | typeof LOST | typeof SILENT)[]) {
  const requests = [];
  /** The same requests, as they came. */
  const received = [];
  const server = createServer(async (incoming, outgoing) => {
    const answer = answers[requests.length] ?? answers.at(-1);
    const operation = `${incoming.headers["x-amz-target"] ?? `.${incoming.url}`}`.split(".")[1];
    const body = Buffer.concat(await incoming.toArray()).toString();
    requests.push({ operation, ...JSON.parse(body) });
    received.push({ path: incoming.url, headers: incoming.headers, body });
    if (answer === SILENT) return;
    if (answer === LOST) outgoing.destroy();
    else outgoing.writeHead(answer.status, answer.headers).end(answer.body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const options = { ...CLIENT_OPTIONS, ...clientOptions(url) };
  return { requests, received, clock: instantClock(), options, environment: awsEnvironment(url) };
}
