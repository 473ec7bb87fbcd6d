// The right to run an event's hooks. It is taken before they run, and lapses if its holder dies.
import { type Backend, DAY_SECONDS, Slot } from "./slot.ts";

/** Shorter than the wait before billhook's first retry, which therefore finds a dead holder's claim free. */
export const LEASE_MS = 30_000;
/** After this a hook counts as hung, and its lease is left to lapse. */
const MAX_HOLD_MS = 15 * 60_000;
/** Well past the 90 days for which billhook keeps an event. */
const KEEP_SECONDS = 365 * DAY_SECONDS;

/** What one attempt leaves for the next. */
export interface Progress {
  /** The hooks that have returned. */
  finished: string[];
}

type State = "done" | (Progress & { leasedUntil: number });

export class Claim {
  readonly progress: Progress;
  readonly #backend: Backend;
  readonly #slot: Slot<State>;
  readonly #since: number;
  readonly #heartbeat: ReturnType<typeof setInterval>;
  #version: string;
  #writes: Promise<unknown> = Promise.resolve();

  private constructor(backend: Backend, slot: Slot<State>, version: string, progress: Progress) {
    this.#backend = backend;
    this.#slot = slot;
    this.#version = version;
    this.#since = backend.now();
    this.progress = progress;
    this.#heartbeat = setInterval(() => {
      if (backend.now() - this.#since > MAX_HOLD_MS) clearInterval(this.#heartbeat);
      // One missed renewal is harmless, and a lost claim stops the next `save`.
      else this.save().catch(() => {});
    }, LEASE_MS / 3);
  }

  static async take(backend: Backend, eventId: string): Promise<Claim | "done" | "busy"> {
    const slot = new Slot<State>(backend.store, ["event", eventId], KEEP_SECONDS);
    const { data = { finished: [], leasedUntil: 0 }, version } = await slot.read();
    if (data === "done") return "done";
    const { leasedUntil, ...progress } = data;
    if (leasedUntil > backend.now()) return "busy";
    const taken = await slot.replace(version, { ...progress, leasedUntil: backend.now() + LEASE_MS });
    return taken ? new Claim(backend, slot, taken, progress) : "busy";
  }

  /** In turn, because the heartbeat writes too. */
  #inTurn(write: () => Promise<void>): Promise<void> {
    const written = this.#writes.then(write);
    this.#writes = written.catch(() => {});
    return written;
  }

  #lease(leasedUntil: number): Promise<void> {
    return this.#inTurn(async () => {
      const version = await this.#slot.replace(this.#version, { ...this.progress, leasedUntil });
      if (!version) throw new Error("The claim on this event lapsed, and another attempt has taken it");
      this.#version = version;
    });
  }

  /** Saves the progress and renews the lease. */
  save(): Promise<void> {
    return this.#lease(this.#backend.now() + LEASE_MS);
  }

  /** Lets the next attempt start at once. */
  release(): Promise<void> {
    clearInterval(this.#heartbeat);
    return this.#lease(0);
  }

  /** Every hook has run, which is true whoever holds the claim by now. */
  complete(): Promise<void> {
    clearInterval(this.#heartbeat);
    return this.#inTurn(() => this.#slot.write("done"));
  }
}
