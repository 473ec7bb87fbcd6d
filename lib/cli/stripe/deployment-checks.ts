// `doctor`'s checks of billhook's own end of the chain.
import { namesIn } from "../../billing/attention/concerns.ts";
import { groupBy } from "../../billing/common/collections.ts";
import { MINUTE_MS } from "../../billing/common/time.ts";
import type { Mode } from "../../engine/ports.ts";
import type { AttentionKind } from "../../features/operations/attention.ts";
import type { AttentionView, EventView } from "../../features/operations/views.ts";
import type { ReceiverView } from "../../features/receivers/views.ts";
import type { Connection } from "../common/connection.ts";
import { type Check, check } from "./check.ts";

/** Projection takes seconds. */
const STUCK_AFTER_MS = 2 * MINUTE_MS;
const SUBJECTS_SHOWN = 5;

interface Concerns {
  items: AttentionView["items"];
  /** With a "+" when there are more than were listed. */
  count: string;
  remedy: string;
  subjects: string[];
}

function concerns({ items: all, truncated }: AttentionView, kind: AttentionKind): Concerns | null {
  const items = all.filter((item) => item.kind === kind);
  if (!items[0]) return null;
  const subjects = items.slice(0, SUBJECTS_SHOWN).map(({ subjectId, detail }) => `${subjectId} ${detail ?? ""}`.trim());
  return { items, count: `${items.length}${truncated.includes(kind) ? "+" : ""}`, remedy: items[0].remedy, subjects };
}

export function checkMode(mode: Mode, attention: AttentionView): Check {
  const is = check("mode");
  const foreign = concerns(attention, "foreign_event");
  if (!foreign) return is.ok(mode);
  return is.failed(
    `${mode}, and events from elsewhere were ignored: ${foreign.count}`,
    foreign.remedy,
    foreign.subjects,
  );
}

/** One line for each price, from a list that has it once for each subscription. */
export const describeUses = (prices: string[], more = ""): string[] =>
  [...groupBy(prices, (price) => price)].map(([price, uses]) => `${price} is on subscriptions: ${uses.length}${more}`);

export function checkPrices(attention: AttentionView, unlisted: string[]): Check {
  const is = check("prices");
  const unknown = concerns(attention, "unknown_price");
  const inUse = unknown?.items.flatMap(({ detail }) => namesIn(detail)) ?? [];
  const onSale = unlisted.filter((price) => !inUse.includes(price)).map((price) => `${price} is active in Stripe`);
  if (unknown) {
    const details = describeUses(inUse, unknown.count.endsWith("+") ? "+" : "");
    return is.failed("Customers pay for prices that the catalogue lacks", unknown.remedy, [...details, ...onSale]);
  }
  if (!onSale.length) return is.ok("None is known to be missing from the catalogue");
  const remedy = "Add those that you sell to a product's stripe.prices in the config, and deploy.";
  return is.warning("Whoever subscribes to these would get nothing", remedy, onSale);
}

export function checkReceivers(receivers: ReceiverView[], { items }: AttentionView): Check {
  const is = check("receivers");
  const describe = ({ id, url, lastError, failed }: ReceiverView): string =>
    `${id} ${url}: ${lastError ?? "answers"}; failed deliveries: ${failed.count}${failed.capped ? "+" : ""}`;
  const failing = receivers.filter(({ id }) =>
    items.some(({ kind, subjectId }) => kind === "failing_receiver" && subjectId === id),
  );
  if (failing[0]) {
    const remedy = `Once it works again, run "billhook replay ${failing[0].id}".`;
    return is.failed(`Failing: ${failing.length} of ${receivers.length}`, remedy, failing.map(describe));
  }
  const paused = receivers.filter(({ status }) => status === "paused");
  if (paused[0]) {
    const remedy = `Run "billhook receivers resume ${paused[0].id}".`;
    return is.warning(`Paused: ${paused.length} of ${receivers.length}`, remedy, paused.map(describe));
  }
  if (receivers.length) return is.ok(`${receivers.length} active`);
  return is.warning("None, so no app hears of changes", "Register one, or declare it in webhooks.forwarding.");
}

export function checkBacklog(waiting: EventView[], receivers: ReceiverView[], now: number): Check {
  const is = check("backlog");
  const stuck = waiting.filter(({ receivedAt }) => now - Date.parse(receivedAt) > STUCK_AFTER_MS);
  if (stuck.length) {
    const remedy = "Look at the projector's log and its dead-letter queue. The sweeper keeps trying.";
    return is.failed(`Events have been waiting since ${stuck.at(-1)?.receivedAt}`, remedy);
  }
  const behind = receivers.filter(({ status, due }) => status === "active" && due.count > 0);
  if (!behind.length) return is.ok("No event or delivery is overdue");
  const details = behind.map(({ id, due }) => `${id}: ${due.count}${due.capped ? "+" : ""}`);
  return is.warning(
    "Deliveries are waiting for their turn",
    "If they do not shrink, the receiver is too slow.",
    details,
  );
}

/** Whatever else needs a person. A declined card is the customer's to fix, and is not listed. */
const OTHER_CONCERNS: [AttentionKind, name: string, "failed" | "warning"][] = [
  ["failed_event", "failed events", "failed"],
  ["unknown_product", "unknown products", "failed"],
  ["unknown_status", "unknown statuses", "failed"],
  ["no_app_id", "no app id", "warning"],
  ["amount_mismatch", "odd amounts", "warning"],
  ["undecided", "undecided ties", "warning"],
  ["invoice_waiting", "waiting invoices", "warning"],
  ["notice_without_address", "unsent notices", "warning"],
];

export const checkOtherConcerns = (attention: AttentionView): Check[] =>
  OTHER_CONCERNS.flatMap(([kind, name, status]) => {
    const found = concerns(attention, kind);
    return found ? check(name)[status](`${found.count} to look at`, found.remedy, found.subjects) : [];
  });

async function subscriptionsOf(TopicArn: string): Promise<{ protocol: string; isConfirmed: boolean }[]> {
  const { paginateListSubscriptionsByTopic, SNSClient } = await import("@aws-sdk/client-sns");
  const client = new SNSClient({ region: TopicArn.split(":")[3] as string });
  const found = [];
  for await (const page of paginateListSubscriptionsByTopic({ client }, { TopicArn })) {
    found.push(...(page.Subscriptions ?? []));
  }
  // One that is pending or deleted has a word where its ARN would be.
  return found.map(({ Protocol = "", SubscriptionArn = "" }) => ({
    protocol: Protocol,
    isConfirmed: SubscriptionArn.startsWith("arn:"),
  }));
}

export async function checkAlarms(mode: Mode, outputs: Connection["outputs"]): Promise<Check> {
  const is = check("alarms");
  const topic = outputs?.AlarmTopicArn;
  if (mode === "test") return is.skipped("Only a live stack's have to reach someone");
  if (!topic) return is.warning("Not checked", "Name the deployment with --stack, so that its topic can be found.");
  const subscriptions = await subscriptionsOf(topic).catch((error: Error) => error);
  if (subscriptions instanceof Error) {
    return is.warning(`Not checked: ${subscriptions.message}`, `Allow sns:ListSubscriptionsByTopic on ${topic}.`);
  }
  const confirmed = subscriptions.filter(({ isConfirmed }) => isConfirmed).map(({ protocol }) => protocol);
  if (confirmed.length) return is.ok(`They go to ${confirmed.join(", ")}`);
  return subscriptions.length
    ? is.failed("No subscription to their topic is confirmed", "Follow the link in the mail that AWS sent.")
    : is.failed("They reach no one", `Deploy with alarmEmail, or subscribe to ${topic}.`);
}
