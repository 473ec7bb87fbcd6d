// Virtual time. One step runs at a time, and all that it sets off comes to rest before the next.

interface Step {
  time: number;
  run: () => void;
  isBackground: boolean;
}

/** A tick that is queued from a promise job runs only once no other promise job is left. */
const promisesAtRest = () => new Promise((resolve) => process.nextTick(resolve));

export class Loop {
  now: number;
  /** Latest first, so that the next step is the cheapest to add and to take. */
  readonly #steps: Step[] = [];
  #foregroundSteps = 0;

  constructor(start: number) {
    this.now = start;
  }

  /** A step in the background runs if time gets that far, but does not keep the loop from coming to rest. */
  after(ms: number, run: () => void, isBackground = false) {
    const time = this.now + Math.max(0, Math.ceil(ms));
    const place = this.#steps.findLastIndex((step) => step.time > time) + 1;
    this.#steps.splice(place, 0, { time, run, isBackground });
    if (!isBackground) this.#foregroundSteps++;
  }

  sleep = (ms: number) => new Promise<void>((resolve) => this.after(ms, resolve));

  /** Sets the clock back. As on a real machine, what is waiting still has as long to wait as before. */
  stepBack(ms: number) {
    this.now -= ms;
    for (const step of this.#steps) step.time -= ms;
  }

  /** Runs until only the background is left, and says whether that came within `limitMs`. */
  async run(limitMs: number) {
    const deadline = this.now + limitMs;
    await Promise.resolve();
    for (;;) {
      await promisesAtRest();
      if (!this.#foregroundSteps) return true;
      if ((this.#steps.at(-1) as Step).time > deadline) return false;
      const step = this.#steps.pop() as Step;
      if (!step.isBackground) this.#foregroundSteps--;
      this.now = step.time;
      step.run();
    }
  }
}
