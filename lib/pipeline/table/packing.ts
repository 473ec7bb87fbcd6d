// Compresses an item's data. DynamoDB bills each started kilobyte, and most items fit in one once packed.
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { DICTIONARY } from "./dictionary.ts";

const options = { dictionary: Buffer.from(DICTIONARY) };

export const pack = (data: unknown): Uint8Array => deflateRawSync(JSON.stringify(data), options);

export const unpack = (bytes: Uint8Array): unknown => JSON.parse(inflateRawSync(bytes, options).toString());
