// One readable line for each event and each attempt.
import type { Report } from "../../engine/ports.ts";
import { printable } from "../common/terminal.ts";

function describe(report: Report): string | null {
  switch (report.what) {
    case "received":
      return report.repeated ? `repeat    ${report.type} ${report.eventId}` : null;
    case "rejected":
      return `rejected  ${report.status} ${report.cause}`;
    case "projected": {
      const { type, entryId, status, error, emitted } = report;
      if (status !== "completed") return `${status.padEnd(9)} ${type} ${entryId}: ${error}`;
      if (type.startsWith("task.")) return emitted.length ? `follow-up ${emitted.join(", ")}` : null;
      return `event     ${type} ${entryId} → ${emitted.join(", ") || "no change"}`;
    }
    case "attempted": {
      const { status, type, receiverId, attempt, statusCode, error, durationMs } = report;
      return `${status.padEnd(9)} ${type} → ${receiverId}, attempt ${attempt}: ${error ?? statusCode ?? "ok"} in ${durationMs} ms`;
    }
    case "error":
      return `error     during ${report.during}: ${report.error}`;
    case "fault":
    case "swept":
    case "attention":
      return null;
  }
}

let pending: string[] = [];

/** The lines of one turn go out in one write, since writing to a pipe or a terminal blocks. */
export function printLine(line: string): void {
  if (pending.push(printable(line)) > 1) return;
  setImmediate(() => {
    const time = new Date().toTimeString().slice(0, 8);
    process.stdout.write(pending.map((each) => `${time} ${each}\n`).join(""));
    pending = [];
  });
}

export function printReport(report: Report): void {
  const line = describe(report);
  if (line) printLine(line);
  if (report.what !== "error" && report.what !== "fault") return;
  for (const frame of report.stack ?? []) printLine(`          at ${frame}`);
}
