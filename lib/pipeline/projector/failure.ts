// Records a failure that trying again would only repeat, in such a way that it holds up nothing else.
import { Commit } from "../../engine/commit.ts";
import { describeError } from "../../engine/error-report.ts";
import {
  COMPLETED,
  causeOf,
  type Entry,
  type Outcome,
  setEntryExpiry,
  typeOfEntry,
  type Verdict,
} from "../../engine/ledger.ts";
import { isTransient } from "../../engine/retrying.ts";
import { sourceFrames } from "../../engine/source-frames.ts";
import { commitEntry, storeOutcome } from "./commit.ts";
import type { PipelineContext } from "./features.ts";

const MAX_ERROR_LENGTH = 1000;

/** An observer may fail for the same reason as the entry did. The outcome is then written without them. */
async function commitVerdict(context: PipelineContext, entry: Entry, verdict: Verdict): Promise<Outcome> {
  const commit = new Commit(context, causeOf(entry));
  try {
    return await commitEntry(context, commit, entry, verdict);
  } catch (error) {
    if (isTransient(error)) throw error;
    const about = { entryId: entry.id, type: typeOfEntry(entry), receivedAt: entry.receivedAt, at: commit.now };
    return storeOutcome(context, { ...about, ...verdict, emitted: [], previous: [] }, []);
  }
}

export async function commitFailure(context: PipelineContext, entry: Entry, error: unknown): Promise<Outcome> {
  const { task } = entry;
  if (task?.kind === "refresh" && task.refs.length > 1) {
    // Taken one by one, only the record at fault fails.
    const commit = new Commit(context, causeOf(entry));
    for (const ref of task.refs) commit.spawn({ kind: "refresh", refs: [ref] });
    return commitEntry(context, commit, entry, COMPLETED);
  }
  context.report({ what: "fault", entryId: entry.id, stack: sourceFrames(error) });
  const message = describeError(error).slice(0, MAX_ERROR_LENGTH);
  // The entry that was replayed still stands as failed, and once is enough.
  if (task?.kind === "replay") return commitVerdict(context, entry, { status: "completed", error: message });
  await setEntryExpiry(context.store, entry.id, undefined);
  return commitVerdict(context, entry, { status: "failed", error: message });
}
