export { stackFromContext } from "./app-stack.ts";
export { Billhook } from "./billhook.ts";
export type { BillhookProps, DestinationProps, DomainProps } from "./props.ts";
