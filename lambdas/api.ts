import { handleApi } from "../lib/api/handle.ts";
import { createContext, withStripe } from "../lib/aws/context.ts";
import {
  type DirectEvent,
  type GatewayEvent,
  type GatewayResult,
  requestOf,
  resultOf,
} from "../lib/aws/gateway-events.ts";
import { reporting } from "../lib/aws/runtime.ts";

const refuse = (): Promise<never> => Promise.reject(new Error("The API has no queue: it writes tasks to the table"));

const context = withStripe(createContext(() => ({ send: refuse, schedule: refuse, wake: refuse })));

export const handler = reporting(
  "api",
  async (event: GatewayEvent | DirectEvent): Promise<GatewayResult> =>
    resultOf(await handleApi(context, requestOf(event))),
);
