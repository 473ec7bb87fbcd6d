// The storage port's writes and ranges as DynamoDB's expressions.

import type { ConditionCheck, Put as PutAction, QueryInput, Update } from "@aws-sdk/client-dynamodb";
import type { Add, Key, Put, Range, Trim } from "../engine/store/store.ts";
import { packBesideJournal } from "./item-data.ts";
import {
  type Attributes,
  bytesValue,
  itemAttributes,
  keyAttributes,
  listValue,
  numberValue,
  textValue,
} from "./items.ts";
import type { OnWire } from "./json-client.ts";
import { ATTRIBUTES as A } from "./table-layout.ts";

type Clause = [expression: string, values: Attributes];

interface Condition {
  ConditionExpression: string;
  ExpressionAttributeValues?: Attributes;
}

const versionIs = (version: number): Clause =>
  version === 0 ? [`attribute_not_exists(${A.pk})`, {}] : [`${A.version} = :v`, { ":v": numberValue(version) }];

/** DynamoDB refuses an empty map of values. */
function allOf(clauses: Clause[], more: Attributes = {}): Condition {
  const values: Attributes = Object.assign({}, ...clauses.map(([, some]) => some), more);
  return {
    ConditionExpression: clauses.map(([expression]) => expression).join(" AND "),
    ...(Object.keys(values).length > 0 && { ExpressionAttributeValues: values }),
  };
}

export function putAction(TableName: string, { item, ifVersion, ifCount }: Put, packed: Uint8Array): OnWire<PutAction> {
  const clauses: Clause[] = [];
  if (ifVersion !== undefined) clauses.push(versionIs(ifVersion));
  if (ifCount !== undefined) clauses.push([`${A.count} = :n`, { ":n": numberValue(ifCount) }]);
  return { TableName, Item: itemAttributes(item, packed), ...(clauses.length > 0 && allOf(clauses)) };
}

const atMost = (name: string, most: number): Clause => [
  `${name} <= :${name}`,
  { [`:${name}`]: numberValue(Math.min(most, Number.MAX_SAFE_INTEGER)) },
];

export function addAction(
  TableName: string,
  { key, entry, amount, ifVersion, maxCount, maxStart }: Add,
): OnWire<Update> {
  const clauses = [versionIs(ifVersion), atMost(A.count, maxCount), atMost(A.journalStart, maxStart)];
  if (entry.id) clauses.push([`NOT contains(${A.journalIds}, :id)`, { ":id": textValue(entry.id) }]);
  const lists = [A.journalIds, A.journalTexts].map((name) => `${name} = list_append(${name}, :${name})`);
  const values = {
    [`:${A.journalIds}`]: listValue([entry.id]),
    [`:${A.journalTexts}`]: listValue([entry.text]),
    ":amount": numberValue(amount),
    ":one": numberValue(1),
  };
  return {
    TableName,
    Key: keyAttributes(key),
    UpdateExpression: `SET ${lists.join(", ")} ADD ${A.count} :amount, ${A.journalAdded} :one`,
    ...allOf(clauses, values),
  };
}

export function trimAction(TableName: string, { key, data, entries, ifVersion, ifStart }: Trim): OnWire<Update> {
  const startIs: Clause = [`${A.journalStart} = :start`, { ":start": numberValue(ifStart) }];
  const dropped = Array.from({ length: entries }, (_, n) => `${A.journalIds}[${n}], ${A.journalTexts}[${n}]`);
  const changes = `${A.data} = :data, ${A.journalStart} = :next, ${A.journalAdded} = :zero`;
  const values = {
    ":data": bytesValue(packBesideJournal(data)),
    ":next": numberValue(ifStart + entries),
    ":zero": numberValue(0),
  };
  return {
    TableName,
    Key: keyAttributes(key),
    UpdateExpression: `SET ${changes} REMOVE ${dropped.join(", ")}`,
    ...allOf([versionIs(ifVersion), startIs], values),
  };
}

export const checkAction = (TableName: string, key: Key, ifVersion: number): OnWire<ConditionCheck> => ({
  TableName,
  Key: keyAttributes(key),
  ...allOf([versionIs(ifVersion)]),
});

export function keyCondition({ pk, from, to }: Range, names: Key): OnWire<Partial<QueryInput>> {
  const bounds = from && to ? "BETWEEN :from AND :to" : from ? ">= :from" : to && "<= :to";
  return {
    KeyConditionExpression: `${names.pk} = :pk${bounds ? ` AND ${names.sk} ${bounds}` : ""}`,
    ExpressionAttributeValues: {
      ":pk": textValue(pk),
      ...(from && { ":from": textValue(from) }),
      ...(to && { ":to": textValue(to) }),
    },
  };
}
