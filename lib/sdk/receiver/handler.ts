// The receiver's HTTP side: it lets only authentic events through.
import { type DomainEvent, EVENT_TYPES } from "../../billing/wire/wire.ts";
import { LEASE_MS } from "./claim.ts";
import { isEvent } from "./read-model.ts";
import type { Registration } from "./registration.ts";
import { verifyGuapocadoSignature } from "./verify.ts";

export interface GuapErrorContext {
  scope: "store" | "webhook" | "registration" | "hook";
  detail?: string;
}

export type Outcome = "handled" | "done" | "busy" | "failed";

export interface Receiver {
  registration: Registration;
  receive(event: DomainEvent): Promise<Outcome>;
  onError(error: unknown, context: GuapErrorContext): void;
}

const MAX_BODY_BYTES = 1024 * 1024;

const refuse = (status: number, error: string, headers?: HeadersInit): Response =>
  Response.json({ error }, { status, headers });

/** Null once it is past the limit, whatever length it declared. */
async function readBody({ body }: Request): Promise<Uint8Array | null> {
  const reader = body?.getReader();
  const chunks: BlobPart[] = [];
  let size = 0;
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    size += chunk.value.length;
    if (size > MAX_BODY_BYTES) {
      await reader?.cancel();
      return null;
    }
    chunks.push(chunk.value);
  }
  return new Uint8Array(await new Blob(chunks).arrayBuffer());
}

function parseEvent(payload: Uint8Array): DomainEvent | null {
  try {
    const value: unknown = JSON.parse(new TextDecoder().decode(payload));
    return isEvent(value) ? value : null;
  } catch {
    return null;
  }
}

function answer(event: DomainEvent, outcome: Outcome): Response {
  // The other attempt may yet fail, so this copy is not acknowledged.
  if (outcome === "busy") return refuse(409, "This event is being handled", { "retry-after": `${LEASE_MS / 1000}` });
  if (outcome === "failed") return refuse(500, "A hook or the store failed. The app's log has the cause");
  if (outcome === "done") return Response.json({ received: true, deduplicated: true });
  return Response.json({ received: true, ...(!EVENT_TYPES.includes(event.type) && { ignored: true }) });
}

function unregistered({ onError }: Receiver, error: unknown): Response {
  onError(error, { scope: "registration" });
  return refuse(503, "The receiver cannot get its signing secret. The app's log has the cause");
}

async function post(receiver: Receiver, request: Request): Promise<Response> {
  const signature = request.headers.get("guapocado-signature");
  if (!signature) return refuse(401, "The guapocado-signature header is missing");
  if (request.bodyUsed) {
    receiver.onError(new Error("The request's body was read before the handler got it"), { scope: "webhook" });
    return refuse(500, "The app read the body before verifying it");
  }
  const payload = await readBody(request);
  if (!payload) return refuse(413, "The body is over 1 MiB");
  const isAuthentic = await receiver.registration
    .accepts((secret) => verifyGuapocadoSignature({ payload, secret, signature }))
    .catch((error) => unregistered(receiver, error));
  if (typeof isAuthentic !== "boolean") return isAuthentic;
  if (!isAuthentic) return refuse(401, "The signature is wrong, or more than 300 s from this host's clock");
  const event = parseEvent(payload);
  return event ? answer(event, await receiver.receive(event)) : refuse(400, "The body is not an event");
}

async function status({ registration }: Receiver): Promise<Response> {
  const found = (await registration.renew()) ?? (await registration.stored());
  const details = found && { endpointId: found.id, status: found.status, url: found.url };
  return Response.json({ ok: true, registered: found !== undefined, ...details });
}

export async function handle(receiver: Receiver, request: Request): Promise<Response> {
  if (request.method === "POST") return post(receiver, request);
  if (request.method === "GET") return status(receiver).catch((error) => unregistered(receiver, error));
  return refuse(405, "Use GET or POST", { allow: "GET, POST" });
}
