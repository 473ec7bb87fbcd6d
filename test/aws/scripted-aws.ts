// An AWS that answers from a script, for the failures that no local engine produces.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";
import { CLIENT_OPTIONS } from "../../lib/aws/calls.ts";
import { clientOptions } from "../cloud/harness/engines.ts";
import { errorResponse, type WireResponse } from "../cloud/harness/wire.ts";

export const NOW = Date.UTC(2030, 0, 1);

/** The connection is cut after the request has arrived. */
export const LOST = "lost";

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
export async function scriptedAws(...answers: (WireResponse | typeof LOST)[]) {
  const requests = [];
  const server = createServer(async (incoming, outgoing) => {
    const answer = answers[requests.length] ?? answers.at(-1);
    const operation = `${incoming.headers["x-amz-target"] ?? `.${incoming.url}`}`.split(".")[1];
    requests.push({ operation, ...JSON.parse(Buffer.concat(await incoming.toArray()).toString()) });
    if (answer === LOST) outgoing.destroy();
    else outgoing.writeHead(answer.status, answer.headers).end(answer.body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { requests, clock: instantClock(), options: { ...CLIENT_OPTIONS, ...clientOptions(url) } };
}
