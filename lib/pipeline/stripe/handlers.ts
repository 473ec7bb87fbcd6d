export const STRIPE_TASK_HANDLERS = {};
