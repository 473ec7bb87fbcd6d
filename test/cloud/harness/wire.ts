// AWS's JSON protocols, bare. The glue speaks them itself so that what it hands to a function is what is on the wire.
import { Agent } from "undici";
import { REGION } from "./engines.ts";
import type { Json } from "./recorder.ts";

export interface WireRequest {
  service: string;
  operation: string;
  method: string;
  path: string;
  headers: Record<string, string>;
  body: string;
}

export interface WireResponse {
  status: number;
  headers: Record<string, string>;
  body: string;
}

const TARGETS = {
  dynamodb: ["dynamodb", "DynamoDB_20120810"],
  streams: ["dynamodb", "DynamoDBStreams_20120810"],
  events: ["events", "AWSEvents"],
  sqs: ["sqs", "AmazonSQS"],
  secretsmanager: ["secretsmanager", "secretsmanager"],
} as const;

/** The engines route by the signature's scope, and check nothing else of it. */
const authorization = (service: string) =>
  `AWS4-HMAC-SHA256 Credential=local/20270101/${REGION}/${service}/aws4_request, SignedHeaders=host, Signature=0`;

export function rpc(api: keyof typeof TARGETS, operation: string, input: Json): WireRequest {
  const [service, target] = TARGETS[api];
  const headers = { "content-type": "application/x-amz-json-1.0", "x-amz-target": `${target}.${operation}` };
  return { service, operation, method: "POST", path: "/", headers, body: JSON.stringify(input) };
}

export function rest(service: string, operation: string, method: string, path: string, input?: Json): WireRequest {
  const body = input ? JSON.stringify(input) : "";
  return { service, operation, method, path, headers: { "content-type": "application/json" }, body };
}

export function errorResponse(status: number, type: string, more: Json = {}): WireResponse {
  const headers = { "content-type": "application/x-amz-json-1.0", "x-amzn-errortype": type };
  return { status, headers, body: JSON.stringify({ __type: type, ...more }) };
}

export function outputOf({ operation }: WireRequest, { status, body }: WireResponse): Json {
  if (status >= 300) throw new Error(`${operation} answered ${status}: ${body}`);
  return body ? JSON.parse(body) : {};
}

/** The way to the engines, with no check and no record. */
export class Wire {
  readonly #dynamoDb: { origin: string; agent: Agent };
  readonly #moto: { origin: string; agent: Agent };

  constructor(dynamoDbUrl: string, motoUrl: string) {
    this.#dynamoDb = { origin: dynamoDbUrl, agent: new Agent({ connections: 8 }) };
    // moto's queues are not safe to use from two of its threads at once.
    this.#moto = { origin: motoUrl, agent: new Agent({ connections: 1 }) };
  }

  async send({ service, method, path, headers, body }: WireRequest): Promise<WireResponse> {
    const { origin, agent } = service === "dynamodb" ? this.#dynamoDb : this.#moto;
    const sent = { ...headers, authorization: authorization(service) };
    const response = await agent.request({ origin, path, method, headers: sent, body });
    const kept = Object.entries(response.headers).filter(([name]) => /^(content-type|x-amzn-)/.test(name));
    return { status: response.statusCode, headers: Object.fromEntries(kept) as Json, body: await response.body.text() };
  }

  async ask(request: WireRequest): Promise<Json> {
    return outputOf(request, await this.send(request));
  }

  async close(): Promise<void> {
    await Promise.all([this.#dynamoDb.agent.destroy(), this.#moto.agent.destroy()]);
  }
}
