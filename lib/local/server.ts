// Serves a request handler over HTTP, on loopback only.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { ApiRequest, ApiResponse } from "../api/http/route.ts";
import { MAX_WEBHOOK_BYTES } from "../pipeline/ingest/ingest.ts";

export interface Server {
  url: string;
  close(): Promise<void>;
}

export type Handler = (request: ApiRequest) => Promise<ApiResponse>;

/** Stops just past the largest limit, which is enough for the handler to refuse the body. The rest is discarded. */
function readBody(incoming: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    incoming.on("data", (chunk: Buffer) => {
      if (size > MAX_WEBHOOK_BYTES) return;
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_WEBHOOK_BYTES) resolve(Buffer.concat(chunks));
    });
    incoming.on("end", () => resolve(Buffer.concat(chunks))).on("error", reject);
  });
}

async function respond(handle: Handler, incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
  const { method = "GET", url = "/", headers } = incoming;
  const split = url.includes("?") ? url.indexOf("?") : url.length;
  const request = {
    method,
    path: url.slice(0, split),
    query: url.slice(split + 1),
    headers,
    body: await readBody(incoming),
  };
  const response = await handle(request);
  outgoing.writeHead(response.status, { "content-length": Buffer.byteLength(response.body), ...response.headers });
  outgoing.end(response.body);
}

/** Port 0 takes any that is free. */
export async function serve(handle: Handler, port: number): Promise<Server> {
  // A long keep-alive leaves it to the client to close, so that a request never meets a closing socket.
  const server = createServer({ keepAliveTimeout: 120_000 }, (incoming, outgoing) => {
    respond(handle, incoming, outgoing).catch(() => outgoing.writeHead(500).end());
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close(): Promise<void> {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
