import type { Command } from "commander";
import type { EventType } from "../../billing/wire/wire.ts";
import { deliveriesText } from "../../features/operations/wording.ts";
import type { ReceiverView } from "../../features/receivers/views.ts";
import { countText, stateText } from "../../features/receivers/wording.ts";
import type { Api } from "../common/api-client.ts";
import { confirm, note, show, table } from "../common/output.ts";
import { defaultCommand, remote, when } from "./common.ts";
import { deliveryLines, firstAttempt } from "./deliveries.ts";
import { addSendState } from "./send-state.ts";

export const getReceiver = async (api: Api, id: string): Promise<ReceiverView> =>
  (await api("GET /v1/webhook-endpoints/:id", { id })).endpoint;

function healthText(receiver: ReceiverView): string {
  const { state, failingSince } = receiver;
  if (state === "healthy") return "ok";
  return state === "failing" ? `${stateText(receiver)} since ${when(failingSince)}` : stateText(receiver);
}

const receiverTable = (receivers: ReceiverView[]): string[] =>
  table(
    receivers,
    {
      id: ({ id }) => id,
      url: ({ url }) => url,
      status: ({ status, rotating }) => (rotating ? `${status}, rotating` : status),
      events: ({ events }) => (events === "*" ? "all" : events.join(",")),
      open: ({ open }) => countText(open),
      failed: ({ failed }) => countText(failed),
      health: healthText,
    },
    'No receivers. Declare one under webhooks.forwarding, or run "billhook receivers add URL".',
  );

function addLifecycle(receivers: Command): void {
  remote<{ events?: EventType[] }, [string]>(
    receivers
      .command("add <url>")
      .description("register a receiver, and print its signing secret")
      .option("--events <types>", "only these types, separated by commas", (text) => text.split(",")),
    async (api, options, url) => {
      const input = { url, events: options.events };
      const added = await api("POST /v1/webhook-endpoints/register", input);
      show(options, added, ({ id, signingSecret }) => [`Receiver        ${id}`, `Signing secret  ${signingSecret}`]);
    },
  );

  for (const [action, description] of [
    ["pause", "hold a receiver's deliveries, with no attempts used"],
    ["resume", "send a paused receiver what it missed"],
  ] as const) {
    remote<object, [string]>(receivers.command(`${action} <id>`).description(description), async (api, options, id) => {
      const changed = await api(`POST /v1/webhook-endpoints/:id/${action}`, { id });
      show(options, changed, ({ endpoint }) => [`${endpoint.url} is ${endpoint.status}.`]);
    });
  }

  remote<{ yes?: boolean }, [string]>(
    receivers
      .command("remove <id>")
      .description("remove a receiver, and give up on its open and failed deliveries")
      .option("--yes", "do not ask"),
    async (api, options, id) => {
      const { url, open, failed } = await getReceiver(api, id);
      const lost = deliveriesText({ count: open.count + failed.count, capped: open.capped || failed.capped });
      await confirm(options, `Remove ${url}, and give up on ${lost}?`);
      show(options, await api("DELETE /v1/webhook-endpoints/:id", { id }), () => [`${url} is removed.`]);
    },
  );
}

function addSecrets(receivers: Command): void {
  remote<object, [string]>(
    receivers.command("secret <id>").description("print a receiver's signing secret"),
    async (api, options, id) =>
      show(options, await api("GET /v1/webhook-endpoints/:id/secret", { id }), ({ signingSecret }) => [signingSecret]),
  );

  remote<{ finish?: boolean }, [string]>(
    receivers
      .command("rotate <id>")
      .description("print a new signing secret, which signs beside the old one")
      .option("--finish", "stop signing with the old secret"),
    async (api, options, id) => {
      const secret = await api(`${options.finish ? "DELETE" : "POST"} /v1/webhook-endpoints/:id/rotation`, { id });
      show(options, secret, () => [options.finish ? "Only the new secret signs now." : secret.signingSecret]);
      if (!secret.rotating) return;
      note(`Both secrets work. Give the app the new one, then run "billhook receivers rotate ${id} --finish".`);
    },
  );
}

export function addReceiverCommands(program: Command): void {
  const receivers = program.command("receivers").description("list, add, pause, test and remove receivers");

  remote(
    defaultCommand(receivers, "list").description("list receivers and their health (the default)"),
    async (api, options) => {
      const found = await api("GET /v1/webhook-endpoints", {});
      show(options, found, ({ endpoints }) => receiverTable(endpoints));
    },
  );

  remote<object, [string]>(
    receivers.command("test <id>").description("send a receiver a harmless event, and show its answer"),
    async (api, options, id) => {
      const sent = await api("POST /v1/webhook-endpoints/:id/test", { id });
      const delivery = await firstAttempt(api, sent.delivery.id);
      show(options, { delivery }, () => deliveryLines(delivery));
      if (delivery.status !== "delivered") process.exitCode = 1;
    },
  );

  addSendState(receivers);
  addLifecycle(receivers);
  addSecrets(receivers);
}
