// A mail with nobody to go to fails like any delivery, and needs attention for as long as it stands that way.

import type { Write } from "../../engine/store/store.ts";
import { concernKey, type OpenConcern } from "../records/pointers.ts";
import { type AttemptRecord, type Delivery, deliveryId, isOpen, putDelivery } from "./deliveries.ts";

/** Stored with attempts, and recognized there. */
export const NO_ADDRESS = "No usable email address is known for the customer";

const KIND = "notice_without_address";

export const lackedAddress = (attempt: AttemptRecord | undefined): boolean => attempt?.error === NO_ADDRESS;

const awaitsAddress = (delivery: Delivery): boolean =>
  (isOpen(delivery) || delivery.status === "failed") && lackedAddress(delivery.attempts.at(-1));

/** Writes a delivery's change together with the concern that the change raises or ends. */
export function changeDelivery(before: Delivery, after: Delivery, ifVersion: number): Write[] {
  const put = putDelivery(after, ifVersion);
  const subjectId = deliveryId(after.receiverId, after.eventId);
  const key = concernKey(KIND, subjectId);
  if (!awaitsAddress(after)) return awaitsAddress(before) ? [put, { op: "delete", key }] : [put];
  const { at: since } = after.attempts.find(lackedAddress) as AttemptRecord;
  const data: OpenConcern = { kind: KIND, customerId: after.customerId, detail: null, subjectId, since };
  return [put, { op: "put", item: { ...key, version: 1, data } }];
}
