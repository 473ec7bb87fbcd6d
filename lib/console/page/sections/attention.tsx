// Items of attention, by kind, each with what can be done about it.

import type { ComponentChildren, VNode } from "preact";
import { isAlarming } from "../../../billing/attention/concerns.ts";
import { groupBy } from "../../../billing/common/collections.ts";
import type { CustomerAttentionItem as Item } from "../../../features/operations/views.ts";
import { spaced } from "../../../features/operations/wording.ts";
import type { ReceiverView } from "../../../features/receivers/views.ts";
import { AssignTo, Dismiss } from "../actions/fixes.tsx";
import { replayDelivery } from "../actions/follow.ts";
import { PauseOrResume, ReplayEvent, ReplayReceiver, TestReceiver } from "../actions/repairs.tsx";
import { ActionButton } from "../parts/buttons.tsx";
import { type HeldRow, RowContext, useHeldRows } from "../parts/held-rows.ts";
import { Disclosure, Empty } from "../parts/layout.tsx";
import { CustomerLink, IdLink, Link, Muted, RelativeTime } from "../parts/text.tsx";
import { useMay } from "../state/caller.ts";

interface Props {
  items: Item[];
  receivers?: ReceiverView[] | undefined;
  truncated?: string[];
  /** On a customer's own page, their id is left out. */
  isOwn?: boolean;
}

const SHOWN = 3;

const TITLES: Record<Item["kind"], string> = {
  failing_receiver: "A receiver has not taken its events",
  paused_receiver: "A receiver is still paused",
  undelivered: "A receiver has not taken their events",
  failed_event: "An event could not be applied",
  unknown_price: "A price is not in the catalogue",
  unknown_product: "A purchase matches no product",
  amount_mismatch: "A purchase's amount is not its price",
  no_app_id: "A paying customer has no app id",
  unknown_status: "A subscription has an unknown status",
  partial_items: "A subscription has more items than Stripe listed",
  undecided: "Stripe's events leave a tie",
  invoice_waiting: "An invoice is waiting for its owner",
  payment_failed: "A payment failed",
  foreign_event: "An event belongs to another mode or account",
  notice_without_address: "A notice has no address",
  subscription_suspended: "A subscription is suspended",
  invoice_refunded: "A refunded subscription still grants",
  collection_paused: "A subscription with paused collection still grants",
  paid_after_end: "A renewal was paid after its subscription ended",
  reference_overridden: "A checkout named someone other than its payer's owner",
  not_one_time: "A payment names a recurring product",
  unmatched_invoice_line: "A paid invoice has a line that matches no product",
  possible_duplicate: "An invoice and a payment may be the same purchase",
  access_changed_by_upgrade: "An upgrade changed a customer's access",
  invoice_written_off: "A subscription whose invoice was written off still grants",
  invoice_charged_back: "A subscription with an earlier chargeback still grants",
  refund_unfinished: "A refund has not been made",
  overage_unbilled: "Overage could not be billed",
};

function subjectOf({ kind, subjectId }: Item, receiver: ReceiverView | undefined): ComponentChildren {
  if (receiver)
    return (
      <Link view="deliveries" query={{ endpointId: subjectId }}>
        {receiver.url}
      </Link>
    );
  if (kind === "failed_event" || kind === "foreign_event") return <IdLink view="event" id={subjectId} />;
  if (kind === "notice_without_address") return <IdLink view="delivery" id={subjectId} />;
  if (kind === "undelivered")
    return (
      <Link view="search" query={{ q: subjectId }}>
        Delivery
      </Link>
    );
  return <code>{subjectId}</code>;
}

function Buttons({ item, receiver }: { item: Item; receiver: ReceiverView | undefined }): ComponentChildren {
  const { kind, subjectId } = item;
  const mayRepair = useMay("server");
  if (kind === "undelivered") {
    return mayRepair && <ActionButton label="Replay" title="Replay a delivery" act={replayDelivery(subjectId)} />;
  }
  if (kind === "failing_receiver" || kind === "paused_receiver") {
    if (!receiver) return null;
    return (
      <>
        {receiver.status === "paused" ? <PauseOrResume receiver={receiver} /> : <TestReceiver receiver={receiver} />}
        <ReplayReceiver receiver={receiver} />
      </>
    );
  }
  return (
    <>
      <Dismiss kind={kind} subjectId={subjectId} />
      {kind === "failed_event" && <ReplayEvent event={{ id: subjectId, status: "failed" }} />}
      {(kind === "no_app_id" || kind === "reference_overridden") && <AssignTo stripeId={subjectId} />}
    </>
  );
}

function Row({ held, receivers, isOwn }: Pick<Props, "receivers" | "isOwn"> & { held: HeldRow<Item> }): VNode {
  const { row: item, isGone } = held;
  const receiver = receivers?.find(({ id }) => id === item.subjectId);
  return (
    <RowContext.Provider value={held}>
      <div class="attention-row">
        <div class="line">
          {!isOwn && <CustomerLink id={item.customerId} />}
          {subjectOf(item, receiver)}
          <Muted>{isGone ? "No longer needs attention" : <RelativeTime at={item.since} />}</Muted>
          {!isGone && item.detail && <span class="detail">{item.detail}</span>}
        </div>
        <div class="buttons">
          <Buttons item={item} receiver={receiver} />
        </div>
      </div>
    </RowContext.Provider>
  );
}

/** A remedy puts its commands in quotes. */
const Remedy = ({ text }: { text: string }): VNode => (
  <p class="muted remedy">{text.split('"').map((part, n) => (n % 2 ? <code key={part}>{part}</code> : part))}</p>
);

function toneOf(kind: Item["kind"], open: HeldRow<Item>[]): string {
  if (!open.length) return "good";
  return isAlarming(kind) ? "bad" : "warn";
}

export function AttentionList({ items, truncated = [], ...rest }: Props): VNode {
  const held = useHeldRows(items, ({ kind, subjectId }) => `${kind} ${subjectId}`);
  const groups = [...groupBy(held, ({ row }) => row.kind)].map(([kind, some]) => {
    const rows = some.map((each) => <Row key={each.key} held={each} {...rest} />);
    const open = some.filter(({ isGone }) => !isGone);
    const remedies = new Set(open.slice(0, kind.endsWith("_receiver") ? SHOWN : 1).map(({ row }) => row.remedy));
    const more = `${rows.length - SHOWN}${truncated.includes(kind) ? "+" : ""} more`;
    return (
      <div key={kind} class={`attention ${toneOf(kind, open)}`}>
        <h3>{TITLES[kind] ?? spaced(kind)}</h3>
        {rows.slice(0, SHOWN)}
        {rows.length > SHOWN && (
          <Disclosure id={kind} summary={<Muted>{more}</Muted>}>
            {rows.slice(SHOWN)}
          </Disclosure>
        )}
        {[...remedies].map((text) => (
          <Remedy key={text} text={text} />
        ))}
      </div>
    );
  });
  return (
    <>
      {groups}
      {!items.length && <Empty>Nothing needs attention.</Empty>}
    </>
  );
}
