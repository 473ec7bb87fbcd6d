// `billhook console`: the console for any deployment, served on this machine.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { consoleLink, createConsole } from "../console/server.ts";
import type { Server } from "../local/server.ts";
import { type Connection, type ConnectionOptions, connect } from "./common/connection.ts";
import { note, show } from "./common/output.ts";
import { serveOnPort } from "./common/serving.ts";
import { stopSignal } from "./common/waiting.ts";

export type ConsoleCommandOptions = ConnectionOptions & { port: number };

export async function startConsole(
  { api, url, forward }: Connection,
  { port, stack }: ConsoleCommandOptions,
): Promise<Server & { link: string }> {
  // A wrong key is better reported here than in the page.
  const { mode } = await api("GET /v1/caller", {});
  const token = randomBytes(24).toString("hex");
  const about = { deployment: stack ?? new URL(url).host, mode };
  const server = await serveOnPort(createConsole({ forward, about, token }), port);
  return { ...server, link: consoleLink(server.url, token) };
}

export async function runConsole(options: ConsoleCommandOptions): Promise<void> {
  const { link, close } = await startConsole(await connect(options), options);
  const stopped = once(stopSignal(), "abort");
  show(options, { url: link }, () => [link]);
  note("Open that link. It works on this machine only, until Ctrl-C stops the console.");
  await stopped;
  await close();
}
