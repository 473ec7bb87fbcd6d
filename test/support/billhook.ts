import { startBillhook, type TestBillhook, type TestOptions } from "billhook/testing";
import { onTestFinished } from "vitest";
import { config } from "./config.ts";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const DAY = 1440 * MINUTE;
/** Long enough for five attempts. */
export const ALL_RETRIES = 16 * MINUTE;

/** On the real date, a test would now and then meet the end of a month, and with it a meter's reset. */
export const START = Date.UTC(2030, 0, 2, 12);

export const FREE = { sso: false, exports: false, seats: 1, calls: 100 };
export const STARTER = { ...FREE, seats: 3, calls: 1000 };
export const PRO = { ...FREE, sso: true, seats: 10, calls: 10_000 };

export const owned = (customerId: string, more = {}) => ({ metadata: { customerId, ...more } });
export const credits = (customerId: string) => owned(customerId, { productKey: "credits-1000" });

/** A system that closes with the test, an app that takes every event, and a Stripe customer. */
export async function setUp(options: Partial<TestOptions> = {}) {
  const billhook = await startBillhook({ config, now: START, ...options });
  onTestFinished(() => billhook.close());
  return { billhook, app: await billhook.receiver(), s: billhook.stripe, cus: billhook.stripe.customer() };
}

export async function read(billhook: TestBillhook, path: string) {
  const { status, body } = await billhook.api("GET", path);
  if (status !== 200) throw new Error(`GET ${path} answered ${status}: ${JSON.stringify(body)}`);
  return body;
}

export async function accessOf(billhook: TestBillhook, customerId: string) {
  const paths = [
    "entitlements/sso/has",
    "entitlements/exports/has",
    "entitlements/seats/limit",
    "usage/api-calls/balance",
  ];
  const [sso, exports, seats, calls] = await Promise.all(
    paths.map((path) => read(billhook, `/v1/${path}?customerId=${encodeURIComponent(customerId)}`)),
  );
  return { sso, exports, seats: seats.limit, calls: calls.balance };
}

/** Event types, with the reason or the kind of notice where there is one. */
export const labels = (events) =>
  events.map(({ type, data }) => {
    const detail = data.reason ?? data.notice?.kind;
    return detail ? `${type}(${detail})` : type;
  });
