import { runStep } from "./step.ts";

export const STRIPE_TASK_HANDLERS = { stripeJob: runStep };
