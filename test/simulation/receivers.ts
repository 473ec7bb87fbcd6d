// The far ends of delivery, and the transports that reach them.
import type { EventFilter } from "../../lib/billing/wire/wire.ts";
import {
  ATTEMPT_TIMEOUT_MS,
  type Attempt,
  type Context,
  type DeliveryContext,
  type ReceiverKind,
} from "../../lib/engine/ports.ts";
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
 * Reaches the attempt's endpoint, as one call of the worker, and says whether it took the event. It throws when the
 * answer is lost. Mail has no body to give, since it does not carry the event.
 */
export type Wire = (body?: string) => Promise<boolean>;

/** Called for each attempt. */
export type Transports = (wire: Wire, context: Context) => DeliveryContext["transports"];

/** Gives each worker its transports. The first endpoint is the app, which keeps a cache of access. */
export function connect(endpoints: Endpoint[], witness: Witness, transports: Transports) {
  async function receive(endpoint: Endpoint, body: string, now: number) {
    await witness.onArrival(body);
    if (now < endpoint.downUntil) return false;
    const { id, type, data } = JSON.parse(body);
    witness.accepted.add(`${endpoint.address} ${id}`);
    if (endpoint === endpoints[0] && type === "entitlements.updated") await witness.refreshCache(data.customerId);
    return true;
  }

  return (worker: Worker, context: Context) => {
    const { loop } = worker.world;
    function send(attempt: Attempt) {
      const endpoint = endpoints.find(({ address }) => address === attempt.receiver.address);
      const wire: Wire = async (body = attempt.body) => {
        const arrive = () => receive(endpoint, body, loop.now);
        const isTaken = await worker.call(`post ${attempt.event.id} to ${endpoint.address}`, arrive, { changes: true });
        if (!isTaken && endpoint.hangs) await worker.sleep(ATTEMPT_TIMEOUT_MS);
        return isTaken;
      };
      witness.onAttempt(attempt, worker.invocation, loop.now);
      return transports(wire, context)[endpoint.kind](attempt);
    }
    return { http: send, function: send, bus: send, mail: send };
  };
}
