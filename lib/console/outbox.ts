// The mail that `billhook dev` would have sent. It is kept in memory, for the console to show.
import { randomBytes } from "node:crypto";
import type { Mail } from "../billing/mail/compose.ts";
import type { ShownMail } from "./protocol.ts";

const KEPT = 200;

export class Outbox {
  /** Newest first. */
  readonly mail: ShownMail[] = [];

  add(mail: Mail): void {
    this.mail.unshift({ ...mail, id: randomBytes(16).toString("hex"), at: new Date().toISOString() });
    this.mail.splice(KEPT);
  }
}
