// HTTP receivers that do no more than note what they were sent.
import type { DomainEvent } from "../../lib/billing/wire/wire.ts";
import type { Attempt } from "../../lib/engine/ports.ts";
import { unanswered } from "../../lib/pipeline/delivery/results.ts";
import type { Worker } from "./world/worker.ts";

export interface Arrival {
  address: string;
  event: DomainEvent;
  at: number;
}

export function recordingApp(takes = (_: Arrival) => true) {
  const attempts: Arrival[] = [];
  const taken: Arrival[] = [];
  const transports = (worker: Worker) => ({
    http({ receiver: { address }, event }: Attempt) {
      const arrive = () => {
        const arrival = { address, event, at: worker.world.loop.now };
        attempts.push(arrival);
        if (!takes(arrival)) return { statusCode: 503, error: "HTTP 503", response: null };
        taken.push(arrival);
        return { statusCode: 200, error: null, response: null };
      };
      return worker.call(`post ${event.id}`, arrive, { changes: true }).catch(() => unanswered("No answer"));
    },
  });
  return { transports, attempts, taken };
}
