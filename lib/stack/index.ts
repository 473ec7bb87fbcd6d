export { Billhook } from "./billhook.ts";
export type { BillhookProps } from "./props.ts";
