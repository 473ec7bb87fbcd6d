// The protocol's names for the types of events.
import type { DomainEvent, EventData, EventType } from "../../billing/wire/wire.ts";

/** A union: checking `type` narrows `data`. */
export type GuapDomainEventEnvelope<Type extends EventType = EventType> = DomainEvent<Type>;

export type GuapSubscriptionUpdatedData = EventData["subscription.updated"];
export type GuapPurchaseCompletedData = EventData["purchase.completed"];
export type GuapPurchaseUpdatedData = EventData["purchase.updated"];
export type GuapEntitlementsUpdatedData = EventData["entitlements.updated"];
export type GuapInvoiceUpdatedData = EventData["invoice.updated"];
export type GuapUsageUpdatedData = EventData["usage.updated"];
export type GuapDisputeUpdatedData = EventData["dispute.updated"];
export type GuapNoticeCreatedData = EventData["notice.created"];
