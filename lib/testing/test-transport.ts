// Deliveries in a test: real HTTP, to this machine only, and signed by the clock that the receiver goes by.

import type { Attempt, AttemptResult, Clock } from "../engine/ports.ts";
import { createHttpTransport, type HttpTransport } from "../pipeline/delivery/http-transport.ts";

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export class TestTransport {
  /** The origins of receivers that live on the virtual clock. An app checks signatures against the real one. */
  readonly virtualOrigins = new Set<string>();
  /** By origin, told of each attempt that billhook makes. */
  readonly watchers = new Map<string, (attempt: Attempt, result: AttemptResult) => void>();
  readonly #real = createHttpTransport({ allowLoopback: true, clock: { now: () => Date.now() } });
  readonly #virtual: HttpTransport;

  constructor(clock: Pick<Clock, "now">) {
    this.#virtual = createHttpTransport({ allowLoopback: true, clock });
  }

  async send(attempt: Attempt): Promise<AttemptResult> {
    const { origin, hostname } = new URL(attempt.receiver.address);
    // An app's config may declare its production receiver.
    if (!LOOPBACK.test(hostname))
      return { statusCode: null, error: "A test delivers only to loopback", response: null };
    return (this.virtualOrigins.has(origin) ? this.#virtual : this.#real).send(attempt);
  }

  deliver = async (attempt: Attempt): Promise<AttemptResult> => {
    const result = await this.send(attempt);
    this.watchers.get(new URL(attempt.receiver.address).origin)?.(attempt, result);
    return result;
  };

  async close(): Promise<void> {
    await Promise.all([this.#real.close(), this.#virtual.close()]);
  }
}
