import { type Command, Option } from "commander";
import { MINUTE_MS } from "../../billing/common/time.ts";
import { deliveriesText, resultText } from "../../features/operations/wording.ts";
import { DELIVERY_STATUSES, type DeliveryView, type Selection } from "../../features/receivers/views.ts";
import type { Api } from "../common/api-client.ts";
import { aligned, confirm, show, table } from "../common/output.ts";
import { waitFor } from "../common/waiting.ts";
import {
  defaultCommand,
  indented,
  type Listed,
  type ListOptions,
  list,
  moreLine,
  type PeriodOptions,
  path,
  remote,
  when,
  withListOptions,
  withPeriodOptions,
} from "./common.ts";

export const getDelivery = async (api: Api, id: string): Promise<DeliveryView> =>
  (await api<{ delivery: DeliveryView }>("GET", path`/v1/deliveries/${id}`)).delivery;

export const listDeliveries = (
  api: Api,
  filter: object,
  options: ListOptions,
): Promise<Listed<"deliveries", DeliveryView>> => list(api, ["/v1/deliveries", "deliveries"], filter, options);

/** Gives a pending delivery as it stands after its next attempt. */
export const firstAttempt = (api: Api, id: string): Promise<DeliveryView> =>
  waitFor(async (say) => {
    const delivery = await getDelivery(api, id);
    if (delivery.status !== "pending") return delivery;
    say("Waiting for the attempt");
    return undefined;
  }, 10 * MINUTE_MS);

export function deliveryLines({
  status,
  url,
  endpointId,
  id,
  attempts,
  paused,
  nextAttemptAt,
}: DeliveryView): string[] {
  const rows = attempts.map((attempt) => [
    when(attempt.at),
    `${attempt.durationMs} ms`,
    [resultText(attempt), attempt.response].filter(Boolean).join(": "),
  ]);
  const next = status === "retrying" ? [`${when(nextAttemptAt)}  is the next attempt`] : [];
  return [
    `${status}  ${url ?? endpointId}  ${id}`,
    ...indented([...aligned(rows), ...(paused ? ["The receiver is paused."] : next)]),
  ];
}

const deliveryTable = (deliveries: DeliveryView[]): string[] =>
  table(
    deliveries,
    {
      created: ({ createdAt }) => when(createdAt),
      id: ({ id }) => id,
      type: ({ type }) => type,
      customer: ({ customerId }) => customerId,
      status: ({ status }) => status,
      attempts: ({ attempts }) => attempts.length,
      "last result": ({ attempts }) => attempts.map(resultText).at(-1),
    },
    "No deliveries.",
  );

/** The API's choice of deliveries, from a delivery's id or a receiver's. */
export const choiceOf = (id: string, { since, until }: PeriodOptions): object => ({
  [id.startsWith("dlv_") ? "deliveryId" : "endpointId"]: id,
  since,
  until,
});

export function addDeliveryCommands(program: Command): void {
  const deliveries = program.command("deliveries").description("list deliveries, show one's attempts, or discard some");

  remote<ListOptions & PeriodOptions & { status?: string; receiver?: string }, [string | undefined]>(
    withListOptions(withPeriodOptions(defaultCommand(deliveries, "list [id]")))
      .description("list deliveries, or show one's attempts (the default)")
      .addOption(new Option("--status <status>", "only these").choices(DELIVERY_STATUSES))
      .option("--receiver <id>", "only this receiver's"),
    async (api, options, id) => {
      if (id !== undefined) {
        return show(options, { delivery: await getDelivery(api, id) }, ({ delivery }) => [
          `${delivery.type}  ${delivery.eventId}  ${delivery.customerId ?? ""}`,
          ...deliveryLines(delivery),
        ]);
      }
      const { status, receiver: endpointId, since, until } = options;
      const page = await listDeliveries(api, { status, endpointId, since, until }, options);
      show(options, page, () => [...deliveryTable(page.deliveries), ...moreLine(page)]);
    },
  );

  remote<PeriodOptions & { yes?: boolean }, [string]>(
    withPeriodOptions(deliveries.command("discard <id>"))
      .description("give up on a failed delivery, or on a receiver's failed deliveries")
      .option("--yes", "do not ask"),
    async (api, options, id) => {
      await confirm(options, `Discard what failed for ${id}? It can never be replayed afterwards.`);
      const selection = await api<Selection>("POST", "/v1/deliveries/discard", choiceOf(id, options));
      show(options, selection, ({ count }) => [
        count ? `Discarding ${deliveriesText(selection)}.` : "Nothing has failed.",
      ]);
    },
  );
}
