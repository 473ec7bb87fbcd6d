// `billhook replay`: it waits for the outcome, so that its exit code says whether the repair worked.

import type { Command } from "commander";
import type { EventTrail } from "../../features/operations/views.ts";
import { deliveriesText, replayText } from "../../features/operations/wording.ts";
import type { DeliveryView } from "../../features/receivers/views.ts";
import { countText } from "../../features/receivers/wording.ts";
import type { Api } from "../common/api-client.ts";
import type { ConnectionOptions } from "../common/connection.ts";
import { indented, show } from "../common/output.ts";
import { waitFor } from "../common/waiting.ts";
import { remote } from "./common.ts";
import { choiceOf, deliveryLines, firstAttempt, getDelivery, listDeliveries } from "./deliveries.ts";
import { getReceiver } from "./receivers.ts";
import { type PeriodOptions, withPeriodOptions } from "./times.ts";

type Options = ConnectionOptions & PeriodOptions & { wait: boolean };

interface Verdict {
  outcome: "started" | "succeeded" | "failed" | "nothing_to_replay";
  lines: string[];
  /** For `--json`. */
  details: object;
}

const started = (lines: string[], details: object): Verdict => ({ outcome: "started", lines, details });

const getEvent = async (api: Api, id: string): Promise<EventTrail> => (await api("GET /v1/events/:id", { id })).event;

async function replayEvent(api: Api, options: Options, id: string): Promise<Verdict> {
  if (options.since || options.until) throw new Error("--since and --until go with a receiver's id.");
  const { taskId } = await api("POST /v1/events/:id/replay", { id });
  if (!options.wait) return started([`The replay is ${taskId}.`], { taskId });
  const task = await waitFor(async (say) => {
    say("Waiting for the projector");
    const entry = await getEvent(api, taskId);
    return entry.status === "received" ? undefined : entry;
  });
  const event = await getEvent(api, id);
  const { status, error } = event;
  const details = { taskId, status, error: task.error ?? error, emitted: task.emitted };
  if (task.error || status === "failed") {
    return { outcome: "failed", lines: [`${id} failed again: ${details.error}`], details };
  }
  return { outcome: "succeeded", lines: [`${id} is ${status}. ${replayText(event, task)}.`], details };
}

/** Waits until the replay has reached the last of the chosen, and what it enqueued has had its attempt. */
function caughtUp(api: Api, last: DeliveryView): Promise<true> {
  return waitFor(async (say) => {
    const { status, round } = await getDelivery(api, last.id);
    const { failed, due } = await getReceiver(api, last.endpointId);
    if (status === "retrying" || (status === "failed" && round > last.round)) return true;
    if ((status === "delivered" || status === "skipped") && !due.count) return true;
    say(`${countText(failed)} to replay, ${countText(due)} on their way`);
    return undefined;
  });
}

const isFailing = ({ status }: DeliveryView): boolean => status === "retrying" || status === "failed";

async function failureOfOne(api: Api, id: string): Promise<DeliveryView | undefined> {
  const delivery = await firstAttempt(api, id);
  return isFailing(delivery) ? delivery : undefined;
}

async function failureOfMany(api: Api, { since }: Options, last: DeliveryView): Promise<DeliveryView | undefined> {
  await caughtUp(api, last);
  const chosen = { endpointId: last.endpointId, since, until: last.createdAt };
  // In this order, because a delivery moves from the first list to the second.
  const retrying = await listDeliveries(api, { ...chosen, status: "retrying" }, { limit: 1000 });
  const failed = await listDeliveries(api, { ...chosen, status: "failed" }, { limit: 1 });
  const latest = await getDelivery(api, last.id);
  return [latest, ...retrying.deliveries, ...failed.deliveries].find(
    (delivery) => delivery.round > 0 && isFailing(delivery),
  );
}

const SKIPPED = "A skipped delivery is not sent: it was discarded or is outdated, or its receiver or customer is gone.";

const statusLine = ({ id, status }: DeliveryView): string =>
  status === "skipped" ? `${id} is skipped. ${SKIPPED}` : `${id} is ${status}, so there is nothing to replay.`;

async function replayDeliveries(api: Api, options: Options, id: string): Promise<Verdict> {
  const { last, ...count } = await api("POST /v1/deliveries/replay", choiceOf(id, options));
  if (!last) {
    const line = id.startsWith("dlv_") ? statusLine(await getDelivery(api, id)) : "Nothing has failed there.";
    return { outcome: "nothing_to_replay", lines: [line], details: count };
  }
  const replayed = deliveriesText(count);
  if ((await getReceiver(api, last.endpointId)).status === "paused") {
    return started([`${replayed} will wait for "billhook receivers resume ${last.endpointId}".`], count);
  }
  if (!options.wait) return started([`Replaying ${replayed}.`], count);

  const failure = id === last.id ? await failureOfOne(api, id) : await failureOfMany(api, options, last);
  if (failure) {
    const lines = [
      `Replayed ${replayed}, and the receiver still fails. Each goes on by the retry schedule. For example:`,
      ...indented(deliveryLines({ ...failure, attempts: failure.attempts.slice(-1) })),
    ];
    return { outcome: "failed", lines, details: { ...count, failure } };
  }
  const { open } = await getReceiver(api, last.endpointId);
  const rest = open.count ? [`${countText(open)} more had not failed yet, and will go at their next retry.`] : [];
  const latest = await getDelivery(api, last.id);
  const skipped = latest.status === "skipped" ? [statusLine(latest)] : [];
  return {
    outcome: "succeeded",
    lines: [`Replayed ${replayed}, and none failed.`, ...skipped, ...rest],
    details: { ...count, open },
  };
}

export function addReplayCommand(program: Command): void {
  remote<Options, [string]>(
    withPeriodOptions(program.command("replay <id>"))
      .description(
        "try a Stripe event, a task or a delivery again, even a delivered one, or all of a receiver's failed deliveries",
      )
      .option("--no-wait", "do not wait for the outcome"),
    async (api, options, id) => {
      const replay = /^(dlv|whe)_/.test(id) ? replayDeliveries : replayEvent;
      const { outcome, lines, details } = await replay(api, options, id);
      show(options, { outcome, ...details }, () => lines);
      if (outcome === "failed") process.exitCode = 1;
    },
  );
}
