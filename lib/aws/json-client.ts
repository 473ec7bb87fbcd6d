// AWS's JSON protocol, on the SDK's own signer and HTTP handler. The SDK's clients add middleware and schemas that
// these calls do not need, and that were a third of a cold start.
import { Sha256 } from "@smithy/core/checksum";
import { HttpRequest, type HttpResponse } from "@smithy/core/protocols";
import { NodeHttpHandler } from "@smithy/node-http-handler";
import { SignatureV4, type SignatureV4Init } from "@smithy/signature-v4";
import { type AwsError, collect, TIMEOUTS } from "./calls.ts";
import { type Environment, endpointOf, type JsonService } from "./json-services.ts";

/** One of the SDK's types as JSON carries it, with bytes in base64. */
export type OnWire<Value> = Value extends Uint8Array
  ? string
  : Value extends object
    ? { [Field in keyof Value]: OnWire<Value[Field]> }
    : Value;

type Operations = Record<string, { input: object; output: object }>;

/** Makes one try at a call. A refusal is thrown as the SDK would throw it. */
export type JsonClient<Known extends Operations> = <Operation extends keyof Known & string>(
  operation: Operation,
  input: OnWire<Known[Operation]["input"]>,
) => Promise<OnWire<Known[Operation]["output"]>>;

interface ErrorBody extends Pick<AwsError, "CancellationReasons"> {
  __type?: string;
}

/** A load balancer in front of the service does not answer in JSON. */
function errorBodyOf(text: string): ErrorBody {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}

/** An error's type may come as `namespace#Name:url`. */
function errorOf({ statusCode, headers }: HttpResponse, text: string): AwsError {
  const { __type, CancellationReasons = [] } = errorBodyOf(text);
  const type = headers["x-amzn-errortype"] ?? __type ?? `HTTP ${statusCode}`;
  const name = type.replace(/[:,].*/, "").replace(/.*#/, "");
  return Object.assign(new Error(name), { name, $metadata: { httpStatusCode: statusCode }, CancellationReasons });
}

/** Lambda puts the region and the role's credentials in the environment. */
function identityIn(environment: Environment): Pick<SignatureV4Init, "credentials"> & { region: string } {
  const { AWS_REGION: region, AWS_SESSION_TOKEN: sessionToken } = environment;
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = environment;
  if (!region || !accessKeyId || !secretAccessKey) {
    throw new Error("This function needs AWS_REGION, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  return { region, credentials: { accessKeyId, secretAccessKey, ...(sessionToken && { sessionToken }) } };
}

function requestOf(service: JsonService, endpoint: URL, operation: string, input: unknown): HttpRequest {
  const { protocol, host, hostname, port, pathname: path } = endpoint;
  const body = Buffer.from(JSON.stringify(input));
  const headers = {
    host,
    "content-length": String(body.length),
    "content-type": service.contentType,
    "user-agent": "billhook",
    "x-amz-target": `${service.targetPrefix}.${operation}`,
  };
  return new HttpRequest({
    method: "POST",
    protocol,
    hostname,
    ...(port && { port: Number(port) }),
    path,
    headers,
    body,
  });
}

export function jsonClient<Known extends Operations>(
  service: JsonService,
  environment: Environment,
): JsonClient<Known> {
  const identity = identityIn(environment);
  const endpoint = endpointOf(service, identity.region, environment);
  const signer = new SignatureV4({ ...identity, service: service.name, sha256: Sha256 });
  const handler = new NodeHttpHandler(TIMEOUTS);
  let clockOffsetMs = 0;

  return async (operation, input) => {
    const signingDate = new Date(Date.now() + clockOffsetMs);
    const request = await signer.sign(requestOf(service, endpoint, operation, input), { signingDate });
    const { response } = await handler.handle(request as HttpRequest);
    const text = (await collect(response.body)).toString();
    if (response.statusCode < 300) return JSON.parse(text);
    // The refusal may be of a signature that is dated wrongly, so the next is dated by AWS's clock.
    const awsTime = Date.parse(response.headers.date ?? "");
    if (!Number.isNaN(awsTime)) clockOffsetMs = awsTime - Date.now();
    throw errorOf(response, text);
  };
}
