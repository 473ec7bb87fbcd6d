// Work that billhook gives itself. A task is a ledger entry, so it has the guarantees of a Stripe event.

/**
 * Each kind of task, with its fields. The folder that handles a kind adds it here, with `declare module`. Kinds and
 * fields are stored, so they are part of the format.
 */
export interface Tasks {
  /** A change made through the API, which commits together with its outcome. */
  request: object;
  /** Projects a ledger entry again. */
  replay: { entryId: string };
  /** Lets an entry expire, now that its failure is resolved. */
  release: { entryId: string };
}

export type TaskKind = keyof Tasks;

export type TaskOf<Kind extends TaskKind> = { [Each in Kind]: { kind: Each } & Tasks[Each] }[Kind];

export type Task = TaskOf<TaskKind>;
