// A file that is only appended to, which makes a commit durable with one sequential write. Each line is a JSON array.
import { appendFileSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { dirname } from "node:path";

const [OPEN, COMMA, CLOSE] = [Buffer.from("["), Buffer.from(","), Buffer.from("]\n")];

export class Journal {
  readonly #file: FileHandle;

  private constructor(file: FileHandle) {
    this.#file = file;
  }

  static async open(path: string): Promise<Journal> {
    const file = await open(path, "a+", 0o600);
    // A new file outlasts a power cut only once its directory is flushed, which Windows neither needs nor allows.
    if (process.platform !== "win32") {
      const directory = await open(dirname(path));
      await directory.sync().finally(() => directory.close());
    }
    return new Journal(file);
  }

  /** A crash can tear the last line, and no other. That one was never acknowledged, and is left out. */
  async read(): Promise<unknown[]> {
    const lines = (await this.#file.readFile("utf8")).trimEnd().split("\n");
    return lines.flatMap((line, n) => {
      try {
        return JSON.parse(line);
      } catch {
        if (n === lines.length - 1) return [];
        throw new Error(`line ${n + 1} of its journal is damaged`);
      }
    });
  }

  /** Takes one or more values as JSON, and resolves once their line is on disk. Calls must not overlap. */
  async append(values: readonly Buffer[]): Promise<void> {
    const line = Buffer.concat([...values.flatMap((json, n) => [n ? COMMA : OPEN, json]), CLOSE]);
    // Copying into the file cache takes less time than handing the work to a thread.
    appendFileSync(this.#file.fd, line);
    await this.#file.datasync();
  }

  async clear(): Promise<void> {
    await this.#file.truncate();
    await this.#file.datasync();
  }

  close(): Promise<void> {
    return this.#file.close();
  }
}
