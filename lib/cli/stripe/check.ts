/** One link of the chain that `doctor` checks. `skipped` could not be checked, and says why. */
export interface Check {
  name: string;
  status: "ok" | "warning" | "failed" | "skipped";
  summary: string;
  details: string[];
  remedy: string | null;
}

type Verdicts = Record<Check["status"], (summary: string, remedy?: string, details?: string[]) => Check>;

export function check(name: string): Verdicts {
  const verdict =
    (status: Check["status"]): Verdicts["ok"] =>
    (summary, remedy, details = []) => ({ name, status, summary, details, remedy: remedy ?? null });
  return { ok: verdict("ok"), warning: verdict("warning"), failed: verdict("failed"), skipped: verdict("skipped") };
}
