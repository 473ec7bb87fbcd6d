// The far ends of delivery, and the transports that reach them.
import type { EventFilter } from "../../lib/billing/wire.ts";
import { ATTEMPT_TIMEOUT_MS, type DeliveryContext, type ReceiverKind } from "../../lib/pipeline/ports.ts";
import type { Witness } from "./oracle/witness.ts";
import type { Worker } from "./world/worker.ts";

export interface Endpoint {
  kind: ReceiverKind;
  address: string;
  events: EventFilter;
  /** The config or the construct names it. Any other registers itself. */
  isDeclared: boolean;
  /** It is owed the events from this place in the order of commits. */
  owedFrom: number;
  /** And of those, only the ones whose projection began at this time or later. */
  owedSince: number;
  downUntil: number;
  /** While it is down, it gives no answer in place of a refusal. */
  hangs: boolean;
}

/**
 * Hands a body to the endpoint at an address, as one call of the worker, and says whether it was taken. It throws
 * when the answer is lost. A fake AWS client is this and a translation, so the real transports can be put over it.
 */
export type Wire = (address: string, body: string) => Promise<boolean>;

export type Transports = (wire: Wire, worker: Worker) => DeliveryContext["transports"];

export const plainTransports: Transports = (wire) => {
  const send = ({ receiver, body }) =>
    wire(receiver.address, body).then(
      (isTaken) => ({ statusCode: isTaken ? 200 : 500, error: isTaken ? null : "Refused", response: null }),
      () => ({ statusCode: null, error: "No answer", response: null }),
    );
  return { http: send, function: send, bus: send, mail: send };
};

/** The first endpoint is the app, which keeps a cache of access. */
export function connect(worker: Worker, endpoints: Endpoint[], witness: Witness, transports: Transports) {
  const { loop } = worker.world;
  async function receive(endpoint: Endpoint, body: string) {
    await witness.onArrival(body);
    if (loop.now < endpoint.downUntil) return false;
    const { id, type, data } = JSON.parse(body);
    witness.accepted.add(`${endpoint.address} ${id}`);
    if (endpoint === endpoints[0] && type === "entitlements.updated") await witness.refreshCache(data.customerId);
    return true;
  }
  const wire: Wire = async (address, body) => {
    const endpoint = endpoints.find((each) => each.address === address);
    const isTaken = await worker.call(`post ${address}`, () => receive(endpoint, body), { changes: true });
    if (!isTaken && endpoint.hangs) await worker.sleep(ATTEMPT_TIMEOUT_MS);
    return isTaken;
  };
  const witnessed = (transport) => (attempt) => {
    witness.onAttempt(attempt, worker.invocation, loop.now);
    return transport(attempt);
  };
  return Object.fromEntries(Object.entries(transports(wire, worker)).map(([kind, send]) => [kind, witnessed(send)]));
}
