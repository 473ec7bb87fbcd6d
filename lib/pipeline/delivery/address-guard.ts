// Keeps deliveries away from the network that billhook runs in.
import ipaddr from "ipaddr.js";

/** The only IPv6 block that is handed out for public use. `ipaddr` calls the unassigned rest unicast too. */
const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR("2000::/3");

/** Whether an IP address may be dialled. */
export function isAllowedAddress(address: string, allowLoopback: boolean): boolean {
  if (!ipaddr.isValid(address)) return false;
  const parsed = ipaddr.process(address);
  if (parsed.range() === "loopback") return allowLoopback;
  return parsed.range() === "unicast" && (parsed.kind() === "ipv4" || parsed.match(GLOBAL_IPV6));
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
