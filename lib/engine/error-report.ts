// What is logged of an error: its message, and where it was thrown.
import type { Report } from "./ports.ts";
import { isTransient } from "./retrying.ts";
import { sourceFrames } from "./source-frames.ts";

/** V8 quotes the text that `JSON.parse` refused, which may be a payload. */
export function describeError(error: unknown): string {
  if (error instanceof SyntaxError) return "Some text could not be parsed";
  return error instanceof Error ? error.message : String(error);
}

/** An outage gets no stack: it is not the code's fault, and it comes in numbers. */
export function errorReport(during: string, error: unknown): Report {
  const text = error instanceof Error ? `${error.name}: ${describeError(error)}` : describeError(error);
  return { what: "error", during, error: text, ...(!isTransient(error) && { stack: sourceFrames(error) }) };
}
