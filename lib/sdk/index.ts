export type { BillingConfig, EntitlementDefinition } from "../billing/catalogue/config.ts";
export { type BillingConfigSource, type ConfigOf, defineBilling } from "../billing/catalogue/define.ts";
export type * from "../billing/wire/audit.ts";
export type * from "../billing/wire/selling.ts";
export type { Plan as Product, Plan as GuapocadoPlan } from "../billing/wire/selling.ts";
export type * from "../billing/wire/usage.ts";
export type * from "../billing/wire/wire.ts";
export {
  EVENT_TYPES,
  EVENT_TYPES as GUAPOCADO_DOMAIN_EVENTS,
  type EventType as GuapocadoDomainEventType,
  type Grant as GuapPurchaseGrant,
  type PurchaseSnapshot as GuapPurchaseSnapshot,
  type PurchaseSnapshot as Purchase,
  type SubscriptionSnapshot as Subscription,
  type SubscriptionSnapshot as GuapocadoSubscription,
} from "../billing/wire/wire.ts";
export type {
  GuapAdapter,
  GuapAdapterErrorContext,
  GuapAdapterOperation,
  GuapAdapterResult,
  GuapAdapterTrueUpEvent,
} from "./client/adapter.ts";
export { createCustomerClient } from "./client/browser.ts";
export { createGuapocadoClient, createReadOnlyGuapocadoClient } from "./client/client.ts";
export { createLambdaFetch, type LambdaFetchOptions } from "./client/lambda-fetch.ts";
export type * from "./client/selling-types.ts";
export type * from "./client/types.ts";
export type * from "./client/usage-types.ts";
export {
  GuapocadoAuthError,
  GuapocadoBalanceError,
  GuapocadoBusyError,
  GuapocadoConnectionError,
  GuapocadoError,
  GuapocadoRateLimitError,
  GuapocadoValidationError,
} from "./common/errors.ts";
export type * from "./common/event-names.ts";
export type { GuapErrorContext } from "./receiver/handler.ts";
export type {
  GuapCancelHookContext,
  GuapCustomerUpdatedData,
  GuapHookContext,
  GuapPlanChangeHookContext,
  GuapPurchaseHookContext,
  GuapPurchaseOwnerChangeHookContext,
  GuapSubscribeHookContext,
  GuapWebhookHooks,
} from "./receiver/hooks.ts";
export {
  createGuapLocal,
  createGuapocadoClientWithLocal,
  type GuapLocal,
  type GuapLocalOptions,
} from "./receiver/local.ts";
export type { WebhookOptions } from "./receiver/registration.ts";
export { type VerifyOptions, verifyGuapocadoSignature } from "./receiver/verify.ts";
export { createDynamoDbGuapStore, type DynamoDbClient, type DynamoDbStoreOptions } from "./stores/dynamodb.ts";
export { createMemoryGuapStore } from "./stores/memory.ts";
export { createPostgresGuapStore, type PostgresClient, type PostgresStoreOptions } from "./stores/postgres.ts";
export type { GuapStore, GuapStoreRecord } from "./stores/store.ts";
export { type GuapStoreCase, guapStoreSuite } from "./stores/suite.ts";
