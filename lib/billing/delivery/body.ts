import { configure } from "safe-stable-stringify";
import { compareText } from "../common/collections.ts";
import type { DomainEvent } from "../wire/wire.ts";

// Making an `Intl.Collator` would add 4 ms to the start of the API, which only shows these bodies.
const stringify = configure({ deterministic: (a, b) => a.localeCompare(b, "en") || compareText(a, b) });

/**
 * The bytes that a receiver gets. Keys are in English collation, as Guapocado's are, because some of its verifiers
 * serialise the body again. What is stored or fingerprinted uses `canonical`.
 */
export const bodyOf = (event: DomainEvent): string => stringify(event) as string;
