// Makes writes durable with one append for each group of them. In the tables each would cost several scattered pages.
import type { Files } from "./database.ts";
import { GroupCommit } from "./group-commit.ts";

const NEWLINE = Buffer.from("\n");

export class WriteAheadLog {
  readonly commits: GroupCommit = new GroupCommit(() => this.#save());
  readonly #file: Files["log"];
  readonly #unsaved: Buffer[] = [];
  #nextGroup: number;
  /** Groups with a lower number are no longer needed. */
  #firstNeeded = 0;

  constructor(file: Files["log"]) {
    this.#file = file;
    const [last = 0] = file.getKeys({ reverse: true, limit: 1 });
    this.#nextGroup = last + 1;
  }

  /** The lines on disk, oldest first. */
  lines(): string[] {
    return [...this.#file.getRange()].flatMap(({ value }) => value.toString().split("\n").slice(0, -1));
  }

  /** Lines that are appended with no wait between them reach the disk together, or not at all. */
  append(line: Buffer): void {
    this.#unsaved.push(line, NEWLINE);
    this.commits.request();
  }

  /** A place in the log, past which lies every line that is appended from now on. */
  mark(): number {
    return this.#nextGroup;
  }

  dropBefore(mark: number): void {
    this.#firstNeeded = mark;
    this.commits.request();
  }

  async #save(): Promise<void> {
    const file = this.#file;
    const { length } = this.#unsaved;
    await file.batch(() => {
      for (const group of file.getKeys({ end: this.#firstNeeded })) file.remove(group);
      if (length) file.put(this.#nextGroup++, Buffer.concat(this.#unsaved));
    });
    this.#unsaved.splice(0, length);
  }
}
