// `billhook listen`: fetches a test deployment's domain events, and posts them, signed, to an app on this machine.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { OutputOf } from "../api/calls.ts";
import { compareText } from "../billing/common/collections.ts";
import { digest } from "../billing/common/digest.ts";
import { isoFromMs, MINUTE_MS, SECOND_MS } from "../billing/common/time.ts";
import { bodyOf } from "../billing/delivery/body.ts";
import { filterTakes } from "../billing/wire/event-filter.ts";
import type { DomainEvent, EventFilter } from "../billing/wire/wire.ts";
import type { Attempt, Transport } from "../engine/ports.ts";
import { FORMAT_VERSION } from "../engine/store/format.ts";
import { summaryOf } from "../features/operations/summary.ts";
import { addressProblem } from "../pipeline/delivery/address-guard.ts";
import { createHttpTransport } from "../pipeline/delivery/http-transport.ts";
import { newSigningSecret } from "../pipeline/delivery/receivers.ts";
import { getReceiver } from "./commands/receivers.ts";
import { type Api, ApiError } from "./common/api-client.ts";
import { DEFAULT_DATA, makeDataDirectory } from "./common/data-directory.ts";
import { note, print } from "./common/output.ts";
import { pagesOf } from "./common/pages.ts";

export interface ListenOptions {
  to: string;
  receiver?: string;
  json?: boolean;
}

/** An entry can enter the index this long after its time, so each poll looks back as far. */
const OVERLAP_MS = MINUTE_MS;
const ATTEMPTS = 5;

type RelayPage = OutputOf<"GET /v1/relay">;

/** Gives a function that fetches the events that are new since it was last called, oldest first. */
async function follow(api: Api): Promise<() => Promise<DomainEvent[]>> {
  const { now } = await api("GET /v1/relay", {});
  let since = Date.parse(now);
  let seen = new Set<string>();
  return async () => {
    const read = (cursor: string | undefined): Promise<RelayPage> =>
      api("GET /v1/relay", { since: isoFromMs(since), limit: 100, cursor });
    const pages: RelayPage[] = [];
    for await (const page of pagesOf(read, ({ nextCursor }) => nextCursor)) pages.push(page);
    const entries = pages.flatMap((page) => page.entries);
    const fresh = entries.flatMap(({ id, events }) => (seen.has(id) ? [] : ((events ?? []) as DomainEvent[])));
    seen = new Set(entries.filter(({ events }) => events).map(({ id }) => id));
    const unprojected = entries.find(({ events }) => !events);
    const indexedUntil = Date.parse(pages[0]?.now as string) - OVERLAP_MS;
    const finishedUntil = unprojected ? Math.min(indexedUntil, Date.parse(unprojected.receivedAt)) : indexedUntil;
    since = Math.max(since, finishedUntil);
    return fresh.sort((a, b) => compareText(a.createdAt, b.createdAt));
  };
}

/** The same from run to run, so that the app is set up once. */
function keptSecret(): string {
  const file = join(DEFAULT_DATA, "listen.json");
  if (!existsSync(file)) {
    makeDataDirectory(DEFAULT_DATA);
    writeFileSync(file, JSON.stringify({ format: FORMAT_VERSION, signingSecret: newSigningSecret() }), { mode: 0o600 });
  }
  return JSON.parse(readFileSync(file, "utf8")).signingSecret;
}

async function identity(api: Api, { to, receiver }: ListenOptions): Promise<[Attempt["receiver"], EventFilter]> {
  if (!receiver) return [{ id: `whe_${digest(to, 24)}`, address: to, signingSecrets: [keptSecret()] }, "*"];
  const { events } = await getReceiver(api, receiver);
  const { signingSecret } = await api("GET /v1/webhook-endpoints/:id/secret", { id: receiver });
  return [{ id: receiver, address: to, signingSecrets: [signingSecret] }, events];
}

/** `pauseMs` is the time between polls, and the first wait before a retry. */
export async function listen(
  api: Api,
  options: ListenOptions,
  signal: AbortSignal,
  pauseMs = SECOND_MS,
): Promise<void> {
  const problem = addressProblem(options.to, true);
  if (problem) throw new Error(`--to ${problem}.`);
  const fetchNew = await follow(api);
  const [receiver, filter] = await identity(api, options);
  const pause = (ms: number): Promise<void> => sleep(ms, undefined, { signal }).catch(() => {});

  async function relay(send: Transport, event: DomainEvent): Promise<void> {
    const { id, type } = event;
    for (let attempt = 1; !signal.aborted; attempt++) {
      const { statusCode, error } = await send({ receiver, event, body: bodyOf(event) });
      const status = error === null ? "delivered" : attempt < ATTEMPTS ? "retrying" : "failed";
      const line = `${status.padEnd(9)} ${type} ${id} (${summaryOf(event)}): ${error ?? statusCode}`;
      print(options.json ? JSON.stringify({ id, type, attempt, status, statusCode, error }) : line);
      if (status !== "retrying") return;
      await pause(pauseMs * 2 ** (attempt - 1));
    }
  }

  function despiteOutage(error: Error): DomainEvent[] {
    if (error instanceof ApiError && error.status < 500 && error.status !== 429) throw error;
    note(`${error.message} Nothing is lost while this keeps trying.`);
    return [];
  }

  const transport = createHttpTransport({ allowLoopback: true, clock: Date });
  note(`Relaying new events to ${options.to}. Ctrl-C stops it.`, `Signing secret: ${receiver.signingSecrets[0]}`);
  try {
    while (!signal.aborted) {
      for (const event of await fetchNew().catch(despiteOutage)) {
        if (filterTakes(filter, event.type)) await relay(transport.send, event);
      }
      await pause(pauseMs);
    }
  } finally {
    await transport.close();
  }
}
