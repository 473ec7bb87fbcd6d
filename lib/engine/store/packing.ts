// Compresses an item's data. DynamoDB bills each started kilobyte, and most items fit in one once packed.
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { canonical } from "../../billing/common/digest.ts";
import { DICTIONARY } from "./dictionary.ts";

export interface Packing {
  pack(data: unknown): Uint8Array;
  unpack(bytes: Uint8Array): unknown;
}

/** Keys are sorted, so that they line up with the dictionary in whatever order Stripe or the code gave them. */
export function packingWith(dictionary: string): Packing {
  const options = { dictionary: Buffer.from(dictionary) };
  return {
    pack: (data) => deflateRawSync(canonical(data), options),
    unpack: (bytes) => JSON.parse(inflateRawSync(bytes, options).toString()),
  };
}

export const { pack, unpack } = packingWith(DICTIONARY);
