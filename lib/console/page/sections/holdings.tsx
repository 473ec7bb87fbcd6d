// A customer's subscriptions, grants, purchases and invoices, each with the money that went back on it.

import type { ComponentChildren, VNode } from "preact";
import { moneyText } from "../../../billing/common/money.ts";
import type { Contract } from "../../../billing/wire/selling.ts";
import type { CustomerGrant } from "../../../billing/wire/usage.ts";
import type { InvoiceSnapshot, PurchaseSnapshot, SubscriptionSnapshot } from "../../../billing/wire/wire.ts";
import { grantText } from "../../../features/operations/entitlement-wording.ts";
import type { CustomerReport } from "../../../features/operations/views.ts";
import * as wording from "../../../features/operations/wording.ts";
import { Revoke } from "../actions/grants.tsx";
import { Card } from "../parts/layout.tsx";
import { Badge, Link, Muted, type Parent, RelativeTime, Time } from "../parts/text.tsx";
import { route } from "../state/route.ts";

const MOST_LISTED = "100";

function Holding(
  props: Parent & { title: string; id: string | null; status: string; aside?: ComponentChildren },
): VNode {
  return (
    <div class="holding">
      <div class="line">
        <b>{props.title}</b>
        <code>{props.id}</code>
        <span class="buttons">
          {props.aside}
          <Badge word={props.status} />
        </span>
      </div>
      {props.children}
    </div>
  );
}

const Dated = ({ children, at }: Parent & { at: string | null | false | undefined }): VNode | null =>
  at ? (
    <div class="muted note">
      {children} <Time at={at} />
    </div>
  ) : null;

function Subscription(subscription: SubscriptionSnapshot): VNode {
  const { planKey, stripeSubscriptionId, status, stripeStatus, suspended, cancelsAt, items, scheduledChange } =
    subscription;
  const isRunning = status !== "canceled";
  const hasMore = items.length > 1 || items.some(({ quantity }) => quantity !== 1);
  return (
    <Holding title={planKey} id={stripeSubscriptionId} status={suspended ? "suspended" : stripeStatus}>
      {suspended && <div class="bad-text">It grants nothing, because {wording.SUSPENSIONS[suspended]}.</div>}
      {hasMore && (
        <div class="note">{items.map(({ quantity, productKey }) => `${quantity} × ${productKey}`).join(", ")}</div>
      )}
      {subscription.collectionPaused && <div class="note">Its collection is paused.</div>}
      <Dated at={subscription.pastDueSince}>Past due since</Dated>
      <Dated at={status === "trialing" && subscription.trialEnd}>The trial ends</Dated>
      <Dated at={scheduledChange?.effectiveAt}>Changes to {scheduledChange?.planKey}</Dated>
      <Dated at={isRunning && (cancelsAt ?? subscription.currentPeriodEnd)}>
        {cancelsAt ? "Cancels" : "The period ends"}
      </Dated>
    </Holding>
  );
}

const Granted = ({ grant }: { grant: CustomerGrant }): VNode => (
  <Holding title={grantText(grant)} id={grant.id} status={grant.status} aside={<Revoke grant={grant} />}>
    {grant.reason && (
      <div class="note">
        <bdi>{grant.reason}</bdi>
      </div>
    )}
    <Dated at={grant.createdAt}>Granted</Dated>
    <Dated at={grant.revokedAt ?? grant.expiresAt}>{grant.status === "active" ? "Ends" : "Ended"}</Dated>
  </Holding>
);

const Terms = ({ id, status, basePlanKey, startsAt, endsAt }: Contract): VNode => (
  <Holding title={basePlanKey ? `Own terms, over ${basePlanKey}` : "Own terms"} id={id} status={status}>
    <Dated at={startsAt}>From</Dated>
    <Dated at={endsAt}>Until</Dated>
  </Holding>
);

function Paid(
  props: Parent & {
    report: CustomerReport;
    paidFor: PurchaseSnapshot | InvoiceSnapshot;
    title: string;
    id: string | null;
  },
): VNode {
  const { paidFor } = props;
  const { refunds, disputes } = wording.returnsOf(props.report, paidFor.id);
  return (
    <Holding title={props.title} id={props.id} status={wording.moneyStatus(paidFor, disputes)}>
      {props.children}
      {refunds.map((refund) => (
        <div key={refund.stripeRefundId} class="line returned">
          {wording.refundText(refund)}
          <Muted>
            <Time at={refund.createdAt} />
          </Muted>
          <code>{refund.stripeRefundId}</code>
        </div>
      ))}
      {wording.otherReturnText(paidFor, refunds) && (
        <div class="returned">{wording.otherReturnText(paidFor, refunds)}</div>
      )}
      {disputes.map((dispute) => (
        <div key={dispute.id} class="line returned">
          {wording.disputeText(dispute)}
          <Muted>
            <Time at={dispute.updatedAt} />
          </Muted>
          <code>{dispute.stripeDisputeId}</code>
          {wording.deadlineOf(dispute) && (
            <b class="bad-text">
              Evidence is due <Time at={dispute.evidenceDueBy as string} />,{" "}
              <RelativeTime at={dispute.evidenceDueBy as string} />
            </b>
          )}
        </div>
      ))}
    </Holding>
  );
}

export function Holdings({ report }: { report: CustomerReport }): VNode {
  const { query } = route.value;
  const sections: Record<string, VNode[]> = {
    Subscriptions: report.subscriptions.map((each) => <Subscription key={each.id} {...each} />),
    Contract: report.contract ? [<Terms key="contract" {...report.contract} />] : [],
    Grants: report.grants.map((each) => <Granted key={each.id} grant={each} />),
    Purchases: report.purchases.map((each) => (
      <Paid
        key={each.id}
        report={report}
        paidFor={each}
        title={`${each.productKey}, ${moneyText(each.amount, each.currency)}`}
        id={wording.stripeIdOf(each)}
      >
        <Dated at={each.completedAt}>Paid</Dated>
      </Paid>
    )),
    Invoices: report.invoices.map((each) => (
      <Paid
        key={each.id}
        report={report}
        paidFor={each}
        title={[each.number, moneyText(each.amountDue, each.currency)].filter(Boolean).join(", ")}
        id={each.stripeInvoiceId}
      >
        <Dated at={each.periodEnd}>For the period to</Dated>
      </Paid>
    )),
  };
  const more = query.limit ? (
    <Muted>The latest {query.limit}</Muted>
  ) : (
    <Link view="customer" query={{ ...query, limit: MOST_LISTED }}>
      Show more
    </Link>
  );
  const cards = Object.entries(sections).filter(([, rows]) => rows.length > 0);
  return (
    <>
      {cards.map(([title, rows]) => (
        <Card key={title} title={title} aside={report.truncated.includes(title.toLowerCase()) && more}>
          {rows}
        </Card>
      ))}
    </>
  );
}
