// Compresses an item's data. DynamoDB bills each started kilobyte, and most items fit in one once packed.
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { canonical } from "../../billing/common/digest.ts";
import { DICTIONARY } from "./dictionary.ts";

const options = { dictionary: Buffer.from(DICTIONARY) };

/** Keys are sorted, so that they line up with the dictionary in whatever order Stripe or the code gave them. */
export const pack = (data: unknown): Uint8Array => deflateRawSync(canonical(data), options);

export const unpack = (bytes: Uint8Array): unknown => JSON.parse(inflateRawSync(bytes, options).toString());
