import * as z from "zod/mini";
import { filterOf } from "../../../pipeline/delivery/receivers.ts";
import { registerReceiver } from "../../../pipeline/delivery/register.ts";
import { text } from "../../http/inputs.ts";
import { eventFilter } from "../../http/outputs.ts";
import { route } from "../../http/route.ts";

export const registerRoute = route({
  method: "POST",
  path: "/v1/webhook-endpoints/register",
  summary: "Register a receiver. The same URL, or the same registrationKey on the same host, gives the same one",
  // The rest of the URL may hold a token.
  audit: {
    action: "receiver.register",
    resourceId: (_, output) => output?.id,
    metadata: ({ url, events }) => ({ host: URL.canParse(url) ? new URL(url).host : null, events }),
  },
  input: () =>
    z.object({
      url: text(2000),
      events: z._default(eventFilter(), "*"),
      description: z.optional(z.string().check(z.maxLength(500))),
      integration: z.optional(text(200)),
      registrationKey: z.optional(text(2000)),
    }),
  output: () =>
    z.object({
      id: z.string(),
      status: z.literal("active"),
      url: z.string(),
      events: eventFilter(),
      signingSecret: z.string(),
    }),
  async handle({ registrationKey, ...registration }, context) {
    const receiver = await registerReceiver(context, {
      ...registration,
      ...(registrationKey && { key: registrationKey }),
    });
    const { id, address: url, signingSecrets } = receiver;
    return {
      id,
      status: "active" as const,
      url,
      events: filterOf(receiver),
      signingSecret: signingSecrets[0] as string,
    };
  },
});
