// AWS as the functions see it: one address that checks each call against the caller's role, records it, and hands it
// to an engine.
import type { ApiRequest } from "../../../lib/api/http/route.ts";
import type { Iam } from "./iam.ts";
import { invokedArn, permissionsFor, restOperation } from "./permissions.ts";
import type { AwsCall, Invocation, Json, Recorder } from "./recorder.ts";
import { errorResponse, outputOf, type Wire, type WireRequest, type WireResponse } from "./wire.ts";

export const INVOCATION_HEADER = "x-local-invocation";

export type Caller = Pick<AwsCall, "role" | "invocationId">;

/** Answers a call in an engine's place, before or after `forward`ing it. Giving nothing lets the call through. */
export type Interceptor = (
  call: Caller & Pick<AwsCall, "service" | "operation" | "request">,
  forward: () => Promise<WireResponse>,
) => Promise<WireResponse | undefined> | WireResponse | undefined;

const parse = (body: string): Json => (/^[{[]/.test(body) ? JSON.parse(body) : body);

const answerOfInvocation = ({ result = null, error }: Invocation): WireResponse => ({
  status: 200,
  headers: error ? { "x-amz-function-error": "Unhandled" } : {},
  body: JSON.stringify(error ? { errorType: "Error", errorMessage: error } : result),
});

export class Endpoint {
  intercept: Interceptor | undefined;
  /** Plays Lambda's Invoke, which no engine can. */
  invoke!: (arn: string, event: Json) => Promise<Invocation>;
  readonly #wire: Wire;
  readonly #iam: Iam;
  readonly #recorder: Recorder;

  constructor(wire: Wire, iam: Iam, recorder: Recorder) {
    this.#wire = wire;
    this.#iam = iam;
    this.#recorder = recorder;
  }

  async send(caller: Caller, wireRequest: WireRequest): Promise<WireResponse> {
    const startedAt = performance.now();
    const { service, operation, body } = wireRequest;
    const call = { ...caller, service, operation, request: parse(body) };
    const needs = permissionsFor(wireRequest, call.request);
    const denied = await this.#iam.denied(caller.role, needs);
    const forward = () =>
      service === "lambda"
        ? this.invoke(invokedArn(wireRequest.path), call.request).then(answerOfInvocation)
        : this.#wire.send(wireRequest);
    const answer = denied.length
      ? errorResponse(400, "AccessDeniedException", { message: `${caller.role} lacks ${JSON.stringify(denied)}` })
      : ((await this.intercept?.(call, forward)) ?? (await forward()));
    const result = { status: answer.status, response: parse(answer.body), durationMs: performance.now() - startedAt };
    this.#recorder.emit("call", { ...call, ...result, needs, denied });
    return answer;
  }

  /** A call that AWS makes in a role, which is expected to succeed. */
  async ask(role: string, request: WireRequest): Promise<Json> {
    return outputOf(request, await this.send({ role }, request));
  }

  /** A function's access key is the logical id of its role. */
  handle = async ({ method, path, query, headers, body }: ApiRequest): Promise<WireResponse> => {
    const header = (name: string) => headers[name] as string;
    const [, role = "", service = ""] = /Credential=(\w+)\/\d+\/[^/]+\/([^/]+)/.exec(header("authorization")) ?? [];
    const kept = Object.entries(headers).filter(([name]) => /^(content-type|x-amz-target|x-amzn-query)/.test(name));
    try {
      return await this.send(
        { role, invocationId: header(INVOCATION_HEADER) },
        {
          service,
          operation: header("x-amz-target")?.split(".")[1] ?? restOperation(service, method, path),
          method,
          path: query ? `${path}?${query}` : path,
          headers: Object.fromEntries(kept) as Json,
          body: Buffer.from(body).toString(),
        },
      );
    } catch (error) {
      this.#recorder.emit("fault", error);
      throw error;
    }
  };
}
