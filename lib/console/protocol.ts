// What the console's page and its server agree on.
import type { Mail } from "../billing/mail/compose.ts";

export const CONSOLE_PATH = "/console/";
export const API_PATH = `${CONSOLE_PATH}api`;
export const MAIL_PATH = `${CONSOLE_PATH}mail/`;
export const TOKEN_HEADER = "x-billhook-console";

export interface About {
  /** The stack's name, or the API's address. */
  deployment: string;
  mode: "test" | "live";
  /** Only `billhook dev` keeps mail to show. */
  hasOutbox?: boolean;
}

export interface ShownMail extends Mail {
  /** It cannot be guessed, so the address of the mail's HTML needs no token. */
  id: string;
  at: string;
}
