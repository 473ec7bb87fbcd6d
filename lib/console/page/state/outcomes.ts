// What became of each action. It stays on the screen, from view to view, until it is closed.
import { Cell } from "./cell.ts";
import { refresh } from "./resources.ts";

export type Tone = "good" | "warn" | "bad" | "plain";

export interface Outcome {
  tone: Tone;
  text: string;
  /** What a receiver or the projector said. */
  answer?: string | null | undefined;
  /** The address of the page that says more. */
  more?: string;
}

export interface ShownOutcome extends Outcome {
  id: number;
  title: string;
  isPending: boolean;
}

/** `say` tells how far it has come. */
export type Act = (say: (progress: string) => void) => Promise<Outcome>;

const KEPT = 3;
const PATIENCE_MS = 120_000;
const MAX_PAUSE_MS = 1000;

export const outcomes = new Cell<ShownOutcome[]>([]);

let lastId = 0;

export const closeOutcome = (id: number): void => outcomes.set(outcomes.value.filter((each) => each.id !== id));

function put(outcome: ShownOutcome): void {
  const others = outcomes.value.filter(({ id }) => id !== outcome.id);
  const pushedOut = others.filter(({ isPending }) => !isPending).slice(0, 1 - KEPT);
  outcomes.set([...others.filter((each) => !pushedOut.includes(each)), outcome].sort((a, b) => a.id - b.id));
}

export function showOutcome(title: string, outcome: Outcome): void {
  put({ id: ++lastId, title, isPending: false, ...outcome });
}

/** Ends once the page shows the result too. */
export async function perform(title: string, act: Act): Promise<void> {
  const id = ++lastId;
  const showProgress = (text: string): void => put({ id, title, isPending: true, tone: "plain", text });
  showProgress("Working…");
  const outcome = await act((progress) => {
    showProgress(progress);
    void refresh();
  }).catch((error: Error): Outcome => ({ tone: "bad", text: error.message }));
  put({ id, title, isPending: false, ...outcome });
  await refresh();
}

/** Asks until `check` gives a result. The work has begun, so a request that fails is only tried again. */
export async function waitFor<Result>(check: () => Promise<Result | undefined>): Promise<Result> {
  const deadline = performance.now() + PATIENCE_MS;
  for (let pause = 100; performance.now() < deadline; pause = Math.min(2 * pause, MAX_PAUSE_MS)) {
    await new Promise((resume) => setTimeout(resume, pause));
    const result = await check().catch(() => undefined);
    if (result !== undefined) return result;
  }
  throw new Error("There is no result after two minutes. The work goes on, and its page will show how it ends.");
}
