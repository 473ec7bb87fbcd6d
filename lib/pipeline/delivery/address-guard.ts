// Keeps deliveries away from the network that billhook runs in.
import ipaddr from "ipaddr.js";

/** Whether an IP address may be dialled. */
export function isAllowedAddress(address: string, allowLoopback: boolean): boolean {
  const range = ipaddr.process(address).range();
  return range === "unicast" || (allowLoopback && range === "loopback");
}

/** Why a URL cannot be a receiver, as far as can be told without resolving it. */
export function addressProblem(text: string, allowLoopback: boolean): string | null {
  if (!URL.canParse(text)) return "is not a URL";
  const { protocol, hostname, username, password } = new URL(text);
  if (username || password) return "must not hold a user name or password";
  const host = hostname.replace(/^\[|\]$/g, "");
  const isLiteral = ipaddr.isValid(host);
  const isLoopback = isLiteral ? ipaddr.process(host).range() === "loopback" : /(^|\.)localhost\.?$/.test(host);
  if (allowLoopback && isLoopback && (protocol === "http:" || protocol === "https:")) return null;
  if (protocol !== "https:") return allowLoopback ? "must use HTTPS, or HTTP on loopback" : "must use HTTPS";
  const isPrivate = isLoopback || (isLiteral && !isAllowedAddress(host, false));
  return isPrivate ? "is a private, loopback or link-local address" : null;
}
