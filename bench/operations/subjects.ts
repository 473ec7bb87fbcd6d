// A running `billhook dev` with a history, and things in it for an operator to look at.
import type { Defer } from "../cleanup.ts";
import { addReceiver, callApi, inChunks } from "../client.ts";
import { Dev } from "../local/dev.ts";
import { EVENTS_PER_CUSTOMER, LARGE_CUSTOMER, largeCustomer, standardWorkload } from "../workload.ts";

export interface Subjects {
  dev: Dev;
  /** Has a tenth as many invoices as there are events. */
  customerId: string;
  receiverId: string;
  eventId: string;
  /** Each is handed out once. */
  failedDeliveryId(): string;
}

const EVENTS_IN_OUTAGE = 200;

/** The receiver is down for the last events, whose deliveries fail for good, and is then back. */
export async function withHistory(defer: Defer, events: number): Promise<Subjects> {
  const dev = Object.assign(await Dev.start(defer, ["--time-scale", "1000000"]), { hasReceiver: true });
  const receiver = await addReceiver(defer, dev.url);
  for (const webhooks of inChunks(largeCustomer(events / 10), events)) await dev.play(webhooks);
  const customers = Math.ceil((events - dev.counts.projected) / EVENTS_PER_CUSTOMER);
  for (const webhooks of inChunks(standardWorkload(customers), events)) {
    await dev.play(webhooks.slice(0, -EVENTS_IN_OUTAGE));
    receiver.status = 503;
    await dev.play(webhooks.slice(-EVENTS_IN_OUTAGE));
    receiver.status = 200;
  }
  // From here on the counts no longer match, as receivers come and go.
  dev.hasReceiver = false;
  const idsOf = async (list: string, query: string): Promise<string[]> =>
    (await callApi<Record<string, { id: string }[]>>(dev.url, "GET", `/v1/${list}?${query}`))[list]?.map(
      ({ id }) => id,
    ) ?? [];
  const failed = await idsOf("deliveries", "status=failed&limit=100");
  return {
    dev,
    customerId: LARGE_CUSTOMER,
    receiverId: receiver.id,
    eventId: (await idsOf("events", "limit=1"))[0] as string,
    failedDeliveryId: () => failed.pop() as string,
  };
}
