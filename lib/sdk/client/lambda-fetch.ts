// A `fetch` that invokes billhook's API function directly, for an app in the same AWS account.

type Step = (request: unknown) => Promise<unknown>;

/** What is used of `InvokeCommand`. */
export interface LambdaCommand {
  middlewareStack: { add(middleware: never, options: { step: "deserialize"; priority: "high" }): void };
}

export interface LambdaFetchOptions<Command extends LambdaCommand> {
  /** A `LambdaClient` from `@aws-sdk/client-lambda`. */
  client: { send(command: NoInfer<Command>, options: { abortSignal?: AbortSignal }): Promise<unknown> };
  /** The class of that name, from the same package. */
  InvokeCommand: new (input: {
    FunctionName: string;
    Payload: Uint8Array;
  }) => Command;
  /** The stack's `ApiFunctionArn`. */
  functionName: string;
}

interface Invoked {
  FunctionError?: string;
  Payload?: Uint8Array;
}

type LambdaError = Error & { $metadata?: { httpStatusCode?: number } };

/** Lambda's own refusals, as the gateway would give them. An error that leaves the outcome unknown is thrown. */
function responseToError(error: LambdaError): Response {
  const status = error.$metadata?.httpStatusCode ?? 500;
  if (status === 429) return Response.json({ message: "Too Many Requests" }, { status });
  if (status < 400 || status >= 500) throw error;
  const remedy = "Check functionName, and that the app's role was given grantInvokeApi";
  const cause = `Lambda did not invoke billhook (${error.name})`;
  return status === 413
    ? Response.json({ error: "The body is too large" }, { status })
    : Response.json({ error: `${cause}. ${remedy}` }, { status: 403 });
}

function responseOf({ FunctionError, Payload }: Invoked): Response {
  if (FunctionError) return Response.json({ message: "Internal Server Error" }, { status: 500 });
  const { statusCode, headers, body } = JSON.parse(new TextDecoder().decode(Payload));
  return new Response(body || null, { status: statusCode, headers });
}

/** Give the result to a client as `fetch`. Routes, keys and errors are as through the gateway, at a third of the cost. */
export function createLambdaFetch<Command extends LambdaCommand>({
  client,
  InvokeCommand,
  functionName,
}: LambdaFetchOptions<Command>): (url: string, init?: RequestInit) => Promise<Response> {
  return async (url, init = {}) => {
    const { pathname, search } = new URL(url);
    const request = {
      method: init.method?.toUpperCase() ?? "GET",
      path: pathname,
      query: search.slice(1),
      headers: Object.fromEntries(new Headers(init.headers)),
      body: await new Response(init.body).text(),
    };
    const Payload = new TextEncoder().encode(JSON.stringify({ billhookRequest: request }));
    const command = new InvokeCommand({ FunctionName: functionName, Payload });
    // The Lambda client would repeat a call whose answer was lost, and so spend twice. It is shown an error that it
    // does not retry, and billhook's client decides.
    let failure: LambdaError | undefined;
    const once =
      (next: Step): Step =>
      (call) =>
        next(call).catch((error) => {
          failure = error;
          throw new Error("The invocation failed");
        });
    command.middlewareStack.add(once as never, { step: "deserialize", priority: "high" });
    return client.send(command, { abortSignal: init.signal ?? undefined }).then(
      (invoked) => responseOf(invoked as Invoked),
      (error) => responseToError(failure ?? error),
    );
  };
}
