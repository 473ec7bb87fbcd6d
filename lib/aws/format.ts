import { UnavailableError } from "../engine/store/errors.ts";
import { FORMAT_VERSION } from "../engine/store/format.ts";

/** It counts as an outage, so that the work waits for the newer billhook and is not recorded as failed. */
export function checkFormat(what: string, format: number): void {
  if (format > FORMAT_VERSION) {
    throw new UnavailableError(`${what} was written by a newer billhook (format ${format}). Upgrade to read it`);
  }
}

export function messageOf<Message extends { format: number }>(body: string): Message {
  const message: Message = JSON.parse(body);
  checkFormat("A queue message", message.format);
  return message;
}
