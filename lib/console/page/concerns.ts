// Items that need a person, with those of one kind together.
import { groupBy } from "../../billing/common/collections.ts";
import type { CustomerAttentionItem } from "../../features/operations/views.ts";
import { deliveriesText } from "../../features/operations/wording.ts";
import type { ReceiverView } from "../../features/receivers/views.ts";
import { dismiss, receiverAction, replayDeliveries, replayEvent, testButton } from "./actions.ts";
import { type Child, h, withAttributes } from "./dom.ts";
import { code, customerLink, disclosure, eventLink, link, muted, relativeTime } from "./parts.ts";

type Item = CustomerAttentionItem;

const SHOWN = 3;

const TITLES: Partial<Record<Item["kind"], string>> = {
  failing_receiver: "A receiver is failing",
  failed_event: "An event could not be applied",
  unknown_price: "A price is not in the catalogue",
  unknown_product: "A purchase matches no product",
  amount_mismatch: "A purchase's amount is not its price",
  no_app_id: "A paying customer has no app id",
  unknown_status: "A subscription has an unknown status",
  undecided: "Stripe's events leave a tie",
  invoice_waiting: "An invoice is waiting for its owner",
  payment_failed: "A payment failed",
  foreign_event: "An event belongs to another mode or account",
  notice_without_address: "A notice has no address",
};

function subjectAndButtons(item: Item, receivers: ReceiverView[]): [subject: Child, buttons: Child] {
  const { kind, subjectId, since } = item;
  const receiver = receivers.find(({ id }) => id === subjectId);
  if (receiver) {
    const { id: endpointId, url, failed, status } = receiver;
    return [
      link("deliveries", { endpointId }, url),
      failed.count
        ? replayDeliveries(`Replay ${deliveriesText(failed)}`, { endpointId })
        : status === "paused"
          ? receiverAction(receiver, "resume")
          : testButton(receiver),
    ];
  }
  const dismissal = since && dismiss(item);
  if (kind === "failed_event") return [eventLink(subjectId), [dismissal, replayEvent(subjectId)]];
  if (kind === "notice_without_address") return [link("delivery", { id: subjectId }, code(subjectId)), dismissal];
  return [code(subjectId), dismissal];
}

function row(item: Item, receivers: ReceiverView[]): HTMLElement {
  const [subject, buttons] = subjectAndButtons(item, receivers);
  const { customerId = null, detail, since } = item;
  const cause = detail && withAttributes(h("span.detail", detail), { title: detail });
  const facts = [customerLink(customerId), subject, since && muted(relativeTime(since)), cause];
  return h("div.concern-row", h("div.line", facts), h("div.buttons", buttons));
}

/** A remedy puts its commands in quotes. */
const withCommands = (remedy: string): Child => remedy.split('"').map((part, n) => (n % 2 ? code(part) : part));

export const concernGroups = (items: Item[], receivers: ReceiverView[] = [], truncated: string[] = []): Child =>
  [...groupBy(items, ({ kind }) => kind)].map(([kind, some]) => {
    const rows = some.map((item) => row(item, receivers));
    const more = `${rows.length - SHOWN}${truncated.includes(kind) ? "+" : ""} more`;
    return h(
      kind.startsWith("fail") ? "div.concern.bad" : "div.concern.warn",
      h("h3", TITLES[kind] ?? kind),
      rows.slice(0, SHOWN),
      rows.length > SHOWN && disclosure(kind, muted(more), rows.slice(SHOWN)),
      h("p.muted.remedy", withCommands(some[0]?.remedy ?? "")),
    );
  });
