// What the operators' commands share: the deployment, paging, and how a time is printed.
import { type Command, InvalidArgumentError } from "commander";
import type { Api } from "../common/api-client.ts";
import { type ConnectionOptions, connect, withConnectionOptions } from "../common/connection.ts";

export interface ListOptions {
  limit: number;
  cursor?: string;
}

export type Listed<Name extends string, Row> = Record<Name, Row[]> & { nextCursor: string | null };

const MAX_LIMIT = 10_000;
const PAGE = 100;
/** A search for something rare would otherwise read all that is stored. */
const MAX_SHORT_PAGES = 10;

/** An unset shell variable gives one, and in a path it would name another route. */
function refuseEmptyWords(command: Command): void {
  const words: unknown[] = command.processedArgs;
  const empty = command.registeredArguments.find((_, n) =>
    [words[n]].flat().some((word) => ["", ".", ".."].includes(word as string)),
  );
  if (empty) throw new Error(`The ${empty.name()} is empty, or is only dots.`);
}

/** Makes `command` one that talks to a deployment. `run` gets the options, and then the arguments. */
export function remote<Options, Words extends unknown[] = []>(
  command: Command,
  run: (api: Api, options: Options & ConnectionOptions, ...words: Words) => Promise<void>,
): void {
  withConnectionOptions(command).action(async () => {
    const options = command.opts<Options & ConnectionOptions & object>();
    refuseEmptyWords(command);
    await run((await connect(options)).api, options, ...(command.processedArgs as Words));
  });
}

/** The subcommand that runs when none is named. Its flags show in its parent's help, where people look for them. */
export function defaultCommand(parent: Command, nameAndArguments: string): Command {
  const command = parent.command(nameAndArguments, { isDefault: true });
  parent.addHelpText("after", () => `\n${command.helpInformation()}`);
  return command.showHelpAfterError(`"billhook ${parent.name()} --help" lists its commands and flags.`);
}

function parseLimit(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MAX_LIMIT) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from 1 to ${MAX_LIMIT}.`);
}

export const withListOptions = (command: Command, limit = 25): Command =>
  command
    .option("--limit <number>", "how many to list", parseLimit, limit)
    .option("--cursor <cursor>", "go on where an earlier list ended");

/** Follows a list's pages up to the limit. `name` is the field that has the rows. */
export async function followPages<
  Name extends string,
  Page extends Record<Name, unknown[]> & { nextCursor?: string | null },
>(
  name: Name,
  read: (paging: { limit: number; cursor: string | undefined }) => Promise<Page>,
  { limit, cursor }: ListOptions,
): Promise<Listed<Name, Page[Name][number]>> {
  const rows: Page[Name][number][] = [];
  let next: string | null | undefined = cursor;
  for (let shortPages = 0; next !== null && rows.length < limit && shortPages < MAX_SHORT_PAGES; ) {
    const asked = Math.min(PAGE, limit - rows.length);
    const page: Page = await read({ limit: asked, cursor: next });
    rows.push(...page[name]);
    if (page[name].length < asked) shortPages++;
    next = page.nextCursor ?? null;
  }
  return { [name]: rows, nextCursor: next } as Listed<Name, Page[Name][number]>;
}

export const moreLine = ({ nextCursor }: { nextCursor: string | null }): string[] =>
  nextCursor ? ["", `The list goes on: add --cursor ${nextCursor}`] : [];

/** To the second, in UTC, as `--since` takes it. */
export const when = (iso: string | null): string | null => iso && `${iso.slice(0, 19)}Z`;
