import type { SQSEvent } from "aws-lambda";
import { sdkCalls } from "../lib/aws/destination-calls.ts";
import { destinationTransports } from "../lib/aws/destination-transports.ts";
import { messageOf } from "../lib/aws/format.ts";
import { reporting } from "../lib/aws/runtime.ts";
import { workerContext } from "../lib/aws/worker-context.ts";
import type { DeliveryContext, DeliveryMessage } from "../lib/engine/ports.ts";
import { deliver } from "../lib/pipeline/delivery/deliver.ts";
import { createHttpTransport } from "../lib/pipeline/delivery/http-transport.ts";

const { settings, clock } = workerContext;
const http = createHttpTransport({ allowLoopback: settings.allowLoopback, clock });
const arns = JSON.parse(process.env.BILLHOOK_DESTINATIONS ?? "{}");
const inAccount = destinationTransports({ calls: sdkCalls(), clock, mode: settings.mode, arns });
const context: DeliveryContext = { ...workerContext, transports: { http: http.send, ...inAccount } };

/** A batch is one message, which comes again if this throws. */
export const handler = reporting("delivery", async ({ Records }: SQSEvent): Promise<void> => {
  for (const { body } of Records) await deliver(context, messageOf<DeliveryMessage>(body));
});
