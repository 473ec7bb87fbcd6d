// `billhook receivers send-state`

import type { Command } from "commander";
import { DAY_MS } from "../../billing/common/time.ts";
import { counted } from "../../features/operations/wording.ts";
import type { StateSending } from "../../features/receivers/views.ts";
import type { Api } from "../common/api-client.ts";
import { show } from "../common/output.ts";
import { waitFor } from "../common/waiting.ts";
import { remote } from "./common.ts";

function sendingEnded(api: Api, id: string): Promise<StateSending> {
  return waitFor(async (say) => {
    const { sending } = await api("GET /v1/webhook-endpoints/:id/send-state", { id });
    if (sending?.finishedAt) return sending;
    say(`${counted(sending?.customers ?? 0, "customer")} so far`);
    return undefined;
  }, DAY_MS);
}

/** What the user should do next. */
async function nextStep(api: Api, id: string): Promise<string> {
  const { endpoint } = await api("GET /v1/webhook-endpoints/:id", { id });
  if (endpoint.status === "paused")
    return `The receiver is paused, so it all waits for "billhook receivers resume ${id}".`;
  return `"billhook deliveries --receiver ${id}" shows its answers.`;
}

export function addSendState(receivers: Command): void {
  remote<{ customer?: string; wait: boolean }, [string]>(
    receivers
      .command("send-state <id>")
      .description("send a receiver the present state of everything, as snapshots")
      .option("--customer <id>", "only this customer's")
      .option("--no-wait", "do not wait until every customer has been reached"),
    async (api, options, id) => {
      const { customer, wait } = options;
      if (customer !== undefined) {
        const started = await api("POST /v1/customers/send-state", { customerId: customer, endpointId: id });
        const next = await nextStep(api, id);
        return show(options, started, () => [`The state of ${customer} is on its way.`, next]);
      }
      const started = await api("POST /v1/webhook-endpoints/:id/send-state", { id });
      const sending = wait ? await sendingEnded(api, id) : started.sending;
      const whose = wait ? counted(sending.customers, "customer") : "every customer";
      const next = await nextStep(api, id);
      show(options, { sending }, () => [`The state of ${whose} is on its way.`, next]);
    },
  );
}
