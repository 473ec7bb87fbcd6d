import { type Command, Option } from "commander";
import type { InputOf } from "../../api/calls.ts";
import { MINUTE_MS } from "../../billing/common/time.ts";
import { deliveriesText, resultText } from "../../features/operations/wording.ts";
import { DELIVERY_STATUSES, type DeliveryView } from "../../features/receivers/views.ts";
import type { Api } from "../common/api-client.ts";
import { aligned, confirm, indented, show, table } from "../common/output.ts";
import { waitFor } from "../common/waiting.ts";
import {
  defaultCommand,
  followPages,
  type Listed,
  type ListOptions,
  moreLine,
  remote,
  when,
  withListOptions,
} from "./common.ts";
import { type PeriodOptions, withPeriodOptions } from "./times.ts";

export const getDelivery = async (api: Api, id: string): Promise<DeliveryView> =>
  (await api("GET /v1/deliveries/:id", { id })).delivery;

export const listDeliveries = (
  api: Api,
  filter: InputOf<"GET /v1/deliveries">,
  options: ListOptions,
): Promise<Listed<"deliveries", DeliveryView>> =>
  followPages("deliveries", (paging) => api("GET /v1/deliveries", { ...filter, ...paging }), options);

/** Gives a pending delivery as it stands after its next attempt. */
export const firstAttempt = (api: Api, id: string): Promise<DeliveryView> =>
  waitFor(async (say) => {
    const delivery = await getDelivery(api, id);
    if (delivery.status !== "pending") return delivery;
    say("Waiting for the attempt");
    return undefined;
  }, 10 * MINUTE_MS);

export function deliveryLines(delivery: DeliveryView): string[] {
  const { status, url, recipient, endpointId, id, attempts, paused, nextAttemptAt } = delivery;
  const rows = attempts.map((attempt) => [
    when(attempt.at),
    `${attempt.durationMs} ms`,
    [resultText(attempt), attempt.response].filter(Boolean).join(": "),
  ]);
  const next = status === "retrying" ? [`${when(nextAttemptAt)}  is the next attempt`] : [];
  return [
    `${status}  ${recipient ?? url ?? endpointId}  ${id}`,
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
export const choiceOf = (id: string, { since, until }: PeriodOptions): InputOf<"POST /v1/deliveries/replay"> =>
  id.startsWith("dlv_") ? { deliveryId: id, since, until } : { endpointId: id, since, until };

function addResend(deliveries: Command): void {
  remote<PeriodOptions, [string]>(
    withPeriodOptions(deliveries.command("resend <receiver>")).description(
      "send a receiver again the events that it has taken since a time",
    ),
    async (api, options, endpointId) => {
      const { since, until } = options;
      if (!since) throw new Error('Give --since, such as --since 12h. For one delivery, run "billhook replay dlv_ID".');
      const started = await api("POST /v1/deliveries/resend", { endpointId, since, until });
      show(options, started, () => [
        `Sending them again. "billhook deliveries --receiver ${endpointId}" shows how it goes.`,
      ]);
    },
  );
}

export function addDeliveryCommands(program: Command): void {
  const deliveries = program
    .command("deliveries")
    .description("list deliveries, show one, send some again, or discard some");

  remote<ListOptions & PeriodOptions & { status?: DeliveryView["status"]; receiver?: string }, [string | undefined]>(
    withListOptions(withPeriodOptions(defaultCommand(deliveries, "list [id]")))
      .description("list deliveries, or show one's attempts and body (the default)")
      .addOption(new Option("--status <status>", "only these").choices(DELIVERY_STATUSES))
      .option("--receiver <id>", "only this receiver's"),
    async (api, options, id) => {
      if (id !== undefined) {
        return show(options, await api("GET /v1/deliveries/:id", { id }), ({ delivery, body }) => [
          [delivery.type, delivery.eventId, delivery.customerId].filter(Boolean).join("  "),
          ...(delivery.entryId ? [`It follows from ${delivery.entryId}.`] : []),
          ...deliveryLines(delivery),
          ...(body ? ["", body] : []),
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
      const selection = await api("POST /v1/deliveries/discard", choiceOf(id, options));
      show(options, selection, ({ count }) => [
        count ? `Discarding ${deliveriesText(selection)}.` : "Nothing has failed.",
      ]);
    },
  );

  addResend(deliveries);
}
