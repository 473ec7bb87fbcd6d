export type OperatorTask = never;
