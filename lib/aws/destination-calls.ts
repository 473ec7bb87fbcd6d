// The SDK calls behind the destinations. A client is loaded by its first call.
import type { EventBridgeClient as EventBridge } from "@aws-sdk/client-eventbridge";
import type { LambdaClient as Lambda } from "@aws-sdk/client-lambda";
import type { SESv2Client as Ses } from "@aws-sdk/client-sesv2";
import { ATTEMPT_TIMEOUT_MS } from "../engine/ports.ts";
import { CLIENT_OPTIONS, TIMEOUTS } from "./calls.ts";
import type { DestinationCalls } from "./destination-transports.ts";

/** A kept socket can die while the function is frozen, and a call that may have arrived is not made again. */
const OPTIONS = {
  ...CLIENT_OPTIONS,
  requestHandler: {
    ...TIMEOUTS,
    requestTimeout: 2 * ATTEMPT_TIMEOUT_MS,
    socketTimeout: 0,
    httpsAgent: { keepAlive: false },
  },
};

/** A client for each region, since a call has to go to the region of its ARN. */
function regional<Client>(): (Kind: new (options: object) => Client, arn?: string) => Client {
  const clients = new Map<string | undefined, Client>();
  return (Kind, arn) => {
    const region = arn?.split(":")[3];
    if (!clients.has(region)) clients.set(region, new Kind({ ...OPTIONS, region }));
    return clients.get(region) as Client;
  };
}

export function sdkCalls(): DestinationCalls {
  const lambda = regional<Lambda>();
  const bridge = regional<EventBridge>();
  const ses = regional<Ses>();
  return {
    invoke: async (input, abortSignal) => {
      const { LambdaClient, InvokeCommand } = await import("./clients/lambda.ts");
      return lambda(LambdaClient, input.FunctionName).send(new InvokeCommand(input), { abortSignal });
    },
    describeEventBus: async (input, abortSignal) => {
      const { EventBridgeClient, DescribeEventBusCommand } = await import("./clients/eventbridge.ts");
      return bridge(EventBridgeClient, input.Name).send(new DescribeEventBusCommand(input), { abortSignal });
    },
    putEvents: async (input, abortSignal) => {
      const { EventBridgeClient, PutEventsCommand } = await import("./clients/eventbridge.ts");
      const client = bridge(EventBridgeClient, input.Entries?.[0]?.EventBusName);
      return client.send(new PutEventsCommand(input), { abortSignal });
    },
    sendEmail: async (input, abortSignal) => {
      const { SESv2Client, SendEmailCommand } = await import("./clients/ses.ts");
      return ses(SESv2Client).send(new SendEmailCommand(input), { abortSignal });
    },
  };
}
