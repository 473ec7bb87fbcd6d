import { configure } from "safe-stable-stringify";
import { compareText } from "../common/collections.ts";
import type { DomainEvent } from "../wire/wire.ts";

const english = new Intl.Collator("en");

const stringify = configure({ deterministic: (a, b) => english.compare(a, b) || compareText(a, b) });

/**
 * The bytes that a receiver gets. Keys are in English collation, as Guapocado's are, because some of its verifiers
 * serialise the body again. What is stored or fingerprinted uses `canonical`.
 */
export const bodyOf = (event: DomainEvent): string => stringify(event) as string;
