// A file of JSON lines that is only appended to, which makes a commit durable with one sequential write.
import { appendFileSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { dirname } from "node:path";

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
        return [JSON.parse(line)];
      } catch {
        if (n === lines.length - 1) return [];
        throw new Error(`line ${n + 1} of its journal is damaged`);
      }
    });
  }

  /** Resolves once the line is on disk. Calls must not overlap. */
  async append(json: string): Promise<void> {
    // Copying into the file cache takes less time than handing the work to a thread.
    appendFileSync(this.#file.fd, `${json}\n`);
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
