// Items and keys to and from DynamoDB's attributes.

import type * as DynamoDb from "@aws-sdk/client-dynamodb";
import { formatOf } from "../engine/store/format.ts";
import type { IndexEntry, Item, Journal, Key } from "../engine/store/store.ts";
import { checkFormat } from "./format.ts";
import { unpackData } from "./item-data.ts";
import type { OnWire } from "./json-client.ts";
import { ATTRIBUTES as A } from "./table-layout.ts";

type AttributeValue = OnWire<DynamoDb.AttributeValue>;

export type Attributes = Record<string, AttributeValue>;

export const numberValue = (value: number): AttributeValue => ({ N: String(value) });

/** DynamoDB stores UTF-8, which has no lone surrogates, so a key is sent as it will come back. */
export const textValue = (text: string): AttributeValue => ({ S: Buffer.from(text).toString() });

export const bytesValue = (bytes: Uint8Array): AttributeValue => ({ B: Buffer.from(bytes).toString("base64") });

export const keyAttributes = ({ pk, sk }: Key): Attributes => ({ [A.pk]: textValue(pk), [A.sk]: textValue(sk) });

export const listValue = (texts: readonly string[]): AttributeValue => ({ L: texts.map(textValue) });

const journalAttributes = ({ start, added, entries }: Journal): Attributes => ({
  [A.journalStart]: numberValue(start),
  [A.journalAdded]: numberValue(added),
  [A.journalIds]: listValue(entries.map(({ id }) => id)),
  [A.journalTexts]: listValue(entries.map(({ text }) => text)),
});

function journalOf(stored: Attributes): Journal {
  const texts = stored[A.journalTexts]?.L ?? [];
  const entries = (stored[A.journalIds]?.L ?? []).map((id, n) => ({ id: id.S as string, text: texts[n]?.S as string }));
  return { start: Number(stored[A.journalStart]?.N), entries, added: Number(stored[A.journalAdded]?.N) };
}

export function itemAttributes(item: Item, packed: Uint8Array): Attributes {
  const { version, count, journal, index, expiresAt } = item;
  return {
    ...keyAttributes(item),
    [A.format]: numberValue(formatOf(item)),
    [A.version]: numberValue(version),
    [A.data]: bytesValue(packed),
    ...(count !== undefined && { [A.count]: numberValue(count) }),
    ...(journal && journalAttributes(journal)),
    ...(index && { [A.indexPk]: textValue(index.pk), [A.indexSk]: textValue(index.sk) }),
    ...(expiresAt !== undefined && { [A.expiresAt]: numberValue(expiresAt) }),
  };
}

export const keyOf = (stored: Attributes): Key => ({ pk: stored[A.pk]?.S as string, sk: stored[A.sk]?.S as string });

export const indexEntryOf = (stored: Attributes): IndexEntry => ({
  key: keyOf(stored),
  index: { pk: stored[A.indexPk]?.S as string, sk: stored[A.indexSk]?.S as string },
});

export function itemOf(stored: Attributes): Item {
  const number = (name: string): number => Number(stored[name]?.N);
  checkFormat("An item", number(A.format));
  return {
    ...keyOf(stored),
    version: number(A.version),
    data: unpackData(Buffer.from(stored[A.data]?.B as string, "base64"), stored[A.journalStart] !== undefined),
    ...(stored[A.count] && { count: number(A.count) }),
    ...(stored[A.journalStart] && { journal: journalOf(stored) }),
    ...(stored[A.indexPk] && { index: indexEntryOf(stored).index }),
    ...(stored[A.expiresAt] && { expiresAt: number(A.expiresAt) }),
  };
}
