// `doctor`'s checks of billhook's own end of the chain.

import { namesIn } from "../../billing/attention/concerns.ts";
import { groupBy } from "../../billing/common/collections.ts";
import { MINUTE_MS } from "../../billing/common/time.ts";
import type { Mode } from "../../engine/ports.ts";
import type { AttentionKind } from "../../features/operations/attention.ts";
import type { AttentionView, EventView } from "../../features/operations/views.ts";
import type { ReceiverView } from "../../features/receivers/views.ts";
import { countText } from "../../features/receivers/wording.ts";
import type { RebuildProgress } from "../../pipeline/deployment/rebuild-progress.ts";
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
    `${id} ${url}: ${lastError ?? "answers"}; failed deliveries: ${countText(failed)}`;
  const remedyFor = (wanted: AttentionKind, id: string): string | undefined =>
    items.find(({ kind, subjectId }) => kind === wanted && subjectId === id)?.remedy;
  const failing = receivers.filter(({ id }) => remedyFor("failing_receiver", id));
  if (failing[0]) {
    const remedy = remedyFor("failing_receiver", failing[0].id);
    return is.failed(`Failing: ${failing.length} of ${receivers.length}`, remedy, failing.map(describe));
  }
  const paused = receivers.filter(({ status }) => status === "paused");
  if (paused[0]) {
    const verdict = paused.some(({ state }) => state === "given_up") ? is.failed : is.warning;
    const remedy = `Run "billhook receivers resume ${paused[0].id}".`;
    return verdict(`Paused: ${paused.length} of ${receivers.length}`, remedy, paused.map(describe));
  }
  const ofApps = receivers.filter(({ kind }) => kind !== "mail");
  if (ofApps.length) return is.ok(`${ofApps.length} active`);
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
  const details = behind.map(({ id, due }) => `${id}: ${countText(due)}`);
  return is.warning(
    "Deliveries are waiting for their turn",
    "If they do not shrink, the receiver is too slow.",
    details,
  );
}

/** Every kind is here, so that a new one cannot be overlooked. */
const OTHER_CONCERNS: Record<AttentionKind, [name: string, "failed" | "warning"] | null> = {
  failed_event: ["failed events", "failed"],
  unknown_product: ["unknown products", "failed"],
  unknown_status: ["unknown statuses", "failed"],
  overage_unbilled: ["unbilled overage", "failed"],
  refund_unfinished: ["unfinished refunds", "failed"],
  not_one_time: ["payments for plans", "failed"],
  partial_items: ["unseen items", "failed"],
  paid_after_end: ["late payments", "warning"],
  unmatched_invoice_line: ["unmatched lines", "warning"],
  possible_duplicate: ["possible duplicates", "warning"],
  access_changed_by_upgrade: ["changed access", "warning"],
  no_app_id: ["no app id", "warning"],
  amount_mismatch: ["odd amounts", "warning"],
  undecided: ["undecided ties", "warning"],
  invoice_waiting: ["waiting invoices", "warning"],
  notice_without_address: ["unsent notices", "warning"],
  // These have checks of their own.
  foreign_event: null,
  unknown_price: null,
  failing_receiver: null,
  paused_receiver: null,
  // The merchant meant these, or they are the customer's to fix.
  payment_failed: null,
  subscription_suspended: null,
  invoice_refunded: null,
  invoice_charged_back: null,
  invoice_written_off: null,
  collection_paused: null,
  reference_overridden: null,
};

export const checkOtherConcerns = (attention: AttentionView): Check[] =>
  Object.entries(OTHER_CONCERNS).flatMap(([kind, reported]) => {
    const found = concerns(attention, kind as AttentionKind);
    if (!reported || !found) return [];
    const [name, status] = reported;
    return check(name)[status](`${found.count} to look at`, found.remedy, found.subjects);
  });

/** A table that has never been upgraded has none to show. */
export function checkRebuilds(rebuilds: RebuildProgress[]): Check[] {
  if (!rebuilds.length) return [];
  const is = check("upgrade");
  const details = rebuilds.map(
    ({ name, status, done, failed }) => `${name}: ${status}, ${done} done, ${failed} failed`,
  );
  if (rebuilds.some(({ failed }) => failed)) {
    const remedy = 'See which with "billhook events --status failed", and follow docs/upgrading.md.';
    return [is.failed("Some records could not be rebuilt", remedy, details)];
  }
  if (rebuilds.every(({ status }) => status === "finished")) return [is.ok("Every rebuild has finished")];
  return [is.warning("Older records are being rebuilt", "This goes on by itself. Run doctor again later.", details)];
}
