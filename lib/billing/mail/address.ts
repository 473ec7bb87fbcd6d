// Mail addresses as SES takes them: ASCII, and one to a field.
import { domainToASCII } from "node:url";
import { chunks } from "../common/collections.ts";

export interface Mailbox {
  name: string | null;
  address: string;
}

const MAX_ADDRESS_LENGTH = 254;
const ADDRESS = /^([\w!#$%&'*+/=?^`{|}~.-]+)@([\p{L}\p{M}\p{N}.-]+)$/u;
const DOMAIN = /^[a-z\d-]+(\.[a-z\d-]+)+$/;
/** An encoded word holds 45 bytes, and a character has up to four. */
const CHARACTERS_PER_WORD = 11;

/** Null unless the text is exactly one address that mail can be sent to. */
export function parseAddress(text: string): string | null {
  if (text.length > MAX_ADDRESS_LENGTH) return null;
  const [, local, domain = ""] = ADDRESS.exec(text.trim()) ?? [];
  const host = domainToASCII(domain);
  return local && DOMAIN.test(host) ? `${local}@${host}` : null;
}

/** Reads `billing@example.com` or `Example <billing@example.com>`. */
export function parseMailbox(text: string): Mailbox | null {
  const [, label = "", inBrackets = text] = /^([^<>\p{Cc}]*)<([^<>]+)>$/u.exec(text) ?? [];
  const address = parseAddress(inBrackets);
  return address ? { name: label.trim().replace(/^"(.*)"$/, "$1") || null, address } : null;
}

export function mailboxHeader({ name, address }: Mailbox): string {
  if (!name) return address;
  if (/^[ -~]+$/.test(name)) return `"${name.replace(/["\\]/g, "\\$&")}" <${address}>`;
  const words = chunks([...name], CHARACTERS_PER_WORD).map((some) => Buffer.from(some.join("")).toString("base64"));
  return `${words.map((word) => `=?UTF-8?B?${word}?=`).join(" ")} <${address}>`;
}
