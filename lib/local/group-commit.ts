// Saves to the disk, one run at a time. Each run serves all who asked before it began.
import { setImmediate as nextTurn } from "node:timers/promises";
import { UnavailableError } from "../engine/store/errors.ts";

const RETRY_MS = 2000;

export class GroupCommit {
  readonly #save: () => Promise<void>;
  #isRequested = false;
  #lastStart: Promise<void> = Promise.resolve();
  #lastEnd: Promise<void> = Promise.resolve();
  /** Why the disk refused the last run. */
  #failure: { error: UnavailableError; at: number } | undefined;

  /** What `save` fails to save, it must keep for its next run. */
  constructor(save: () => Promise<void>) {
    this.#save = save;
  }

  request(): void {
    if (this.#isRequested) return;
    this.#isRequested = true;
    this.#lastStart = this.#lastEnd.then(() => nextTurn());
    this.#lastEnd = this.#lastStart.then(() => this.#run());
  }

  async #run(): Promise<void> {
    this.#isRequested = false;
    try {
      await this.#save();
      this.#failure = undefined;
    } catch (error) {
      this.#failure = { error: await asUnavailable(error as Error), at: performance.now() };
    }
  }

  /** Resolves once every run that was requested has begun. */
  started(): Promise<void> {
    return this.#lastStart;
  }

  /** Resolves once every run that was requested has ended, well or not. */
  ended(): Promise<void> {
    return this.#lastEnd;
  }

  /** Now and then it also tries the disk again, so that making room is all that it takes to go on. */
  refuseWhileFailing(): void {
    if (!this.#failure) return;
    if (performance.now() - this.#failure.at > RETRY_MS) this.request();
    throw this.#failure.error;
  }
}

async function asUnavailable(error: Error & { commitError?: Promise<never> }): Promise<UnavailableError> {
  if (error instanceof UnavailableError) return error;
  // LMDB gives the cause as a second rejection, which would end the process if it were left alone.
  const cause: Error = (await error.commitError?.catch((reason) => reason)) ?? error;
  return new UnavailableError(`The data directory cannot be written (${cause.message}). Check that its disk has room`);
}
