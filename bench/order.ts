// Plays each story in many orders, to billhook and to the sync engine, and counts the plays that end right.
import { isDeepStrictEqual } from "node:util";
import { StripeAccount, type StripeEvent, type StripeObject, scrambled, seeded } from "billhook/testing";
import { isoFromSeconds } from "../lib/billing/common/time.ts";
import type { InvoiceSnapshot, LimitBalance, SubscriptionSnapshot } from "../lib/billing/wire/wire.ts";
import { withCleanup } from "./cleanup.ts";
import { bodiesOf, callApi, post, signed } from "./client.ts";
import { figure, type Section, table } from "./figures.ts";
import { Dev } from "./local/dev.ts";
import { STORIES, type Story } from "./order-stories.ts";
import { type SyncEngine, startSyncEngine } from "./peers/sync-engine.ts";

const PLAYS_OF_EACH = 40;

interface Subscription extends StripeObject {
  status: string;
  cancel_at: number | null;
  cancel_at_period_end: boolean;
  items: { data: { current_period_end: number; quantity: number; price: { id: string } }[] };
}

interface Play {
  story: string;
  isInOrder: boolean;
  events: StripeEvent[];
  seats: Record<string, number>;
  /** As they end up on Stripe. */
  subscriptions: Subscription[];
  invoices: StripeObject[];
}

/** The first play is in the true order, the second backwards, and the others shuffled and with repeats. */
function playOf(name: string, story: Story, n: number, seed: number): Play {
  const random = seeded(seed);
  const stripe = new StripeAccount({ random });
  const appId = stripe.id("org");
  const seats = story({ stripe, payer: stripe.customer(), appId, named: { metadata: { customerId: appId } } });
  const ofType = (type: string): StripeObject[] => [...stripe.objects.values()].filter(({ object }) => object === type);
  return {
    story: name,
    isInOrder: n === 0,
    events: [stripe.events, stripe.events.toReversed()][n] ?? scrambled(stripe.events, random),
    seats,
    subscriptions: ofType("subscription") as Subscription[],
    invoices: ofType("invoice"),
  };
}

/** Each subscription's status, end and period, each invoice's status, and each customer's seats. */
async function isRightInBillhook(url: string, play: Play): Promise<boolean> {
  const found: Record<string, unknown> = {};
  for (const customerId of Object.keys(play.seats)) {
    const get = <Body>(path: string): Promise<Body> => callApi(url, "GET", `/v1/${path}?customerId=${customerId}`);
    const { subscriptions } = await get<{ subscriptions: SubscriptionSnapshot[] }>("subscriptions");
    const { invoices } = await get<{ invoices: InvoiceSnapshot[] }>("invoices");
    for (const { stripeSubscriptionId: id, stripeStatus, cancelAtPeriodEnd, currentPeriodEnd } of subscriptions) {
      found[id] = [stripeStatus, cancelAtPeriodEnd, currentPeriodEnd];
    }
    for (const { stripeInvoiceId, status } of invoices) found[stripeInvoiceId] = status;
    found[customerId] = (await get<LimitBalance>("entitlements/seats/limit")).limit;
  }
  const expected = [
    ...play.subscriptions.map(({ id, status, cancel_at, cancel_at_period_end, items }) => [
      id,
      [status, cancel_at_period_end || cancel_at !== null, isoFromSeconds(items.data[0]?.current_period_end ?? null)],
    ]),
    ...play.invoices.map(({ id, status }) => [id, status]),
    ...Object.entries(play.seats),
  ];
  return isDeepStrictEqual(found, Object.fromEntries(expected));
}

/** It knows nothing of owners or access, so it need only hold each subscription and invoice as Stripe last had it. */
async function isRightInSyncEngine({ database }: SyncEngine, play: Play): Promise<boolean> {
  const holds = async (name: string, object: StripeObject, fields: string[]): Promise<boolean> => {
    const { rows } = await database.query(`select ${fields} from stripe.${name} where id = $1`, [object.id]);
    return fields.every((field) => isDeepStrictEqual(rows[0]?.[field], object[field]));
  };
  for (const each of play.subscriptions) {
    if (!(await holds("subscriptions", each, ["status", "cancel_at", "cancel_at_period_end", "items"]))) return false;
  }
  for (const each of play.invoices) if (!(await holds("invoices", each, ["status"]))) return false;
  return true;
}

async function tally(name: string, plays: Play[], isRight: (play: Play) => Promise<boolean>): Promise<string[]> {
  const wrong: Play[] = [];
  for (const play of plays) if (!(await isRight(play))) wrong.push(play);
  const stories = Object.keys(STORIES).length;
  return [
    name,
    `${figure(plays.length - wrong.length)} of ${figure(plays.length)}`,
    `${stories - new Set(wrong.map(({ story }) => story)).size} of ${stories}`,
    `${stories - wrong.filter(({ isInOrder }) => isInOrder).length} of ${stories}`,
  ];
}

export const order: Section = () =>
  withCleanup(async (defer) => {
    const plays = Object.entries(STORIES).flatMap(([name, story], index) =>
      Array.from({ length: PLAYS_OF_EACH }, (_, n) => playOf(name, story, n, index * PLAYS_OF_EACH + n)),
    );
    const events = plays.flatMap((play) => play.events);
    const webhooks = signed(bodiesOf(events));
    const syncEngine = await startSyncEngine(defer);
    const dev = await Dev.start(defer);
    await Promise.all([post(syncEngine.url, webhooks, 1), post(dev.url, webhooks, 1)]);
    await dev.settled(new Set(events.map(({ id }) => id)).size);
    return table(
      ["", "Plays that end right", "Stories right in every order", "Stories right in their true order"],
      [
        await tally("The sync engine", plays, (play) => isRightInSyncEngine(syncEngine, play)),
        await tally("billhook", plays, (play) => isRightInBillhook(dev.url, play)),
      ],
    );
  });
