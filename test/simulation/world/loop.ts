// Virtual time. One step runs at a time, and all that it sets off comes to rest before the next.

interface Step {
  time: number;
  run: () => void;
}

/** A tick that is queued from a promise job runs only once no other promise job is left. */
const promisesAtRest = () => new Promise((resolve) => process.nextTick(resolve));

export class Loop {
  now: number;
  /** Latest first, so that the next step is the cheapest to add and to take. */
  readonly #steps: Step[] = [];

  constructor(start: number) {
    this.now = start;
  }

  after(ms: number, run: () => void) {
    const time = this.now + Math.max(0, Math.ceil(ms));
    const place = this.#steps.findLastIndex((step) => step.time > time) + 1;
    this.#steps.splice(place, 0, { time, run });
  }

  sleep = (ms: number) => new Promise<void>((resolve) => this.after(ms, resolve));

  /** Runs until no step is left, and says whether that came within `limitMs`. */
  async run(limitMs: number) {
    const deadline = this.now + limitMs;
    await Promise.resolve();
    for (;;) {
      await promisesAtRest();
      const step = this.#steps.pop();
      if (!step) return true;
      if (step.time > deadline) return false;
      this.now = step.time;
      step.run();
    }
  }
}
