export const OPERATOR_TASK_HANDLERS = {};
