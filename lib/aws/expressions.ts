// The storage port's writes and ranges as DynamoDB's expressions.
import type { ConditionCheck, Put as PutAction, QueryCommandInput, Update } from "@aws-sdk/client-dynamodb";
import type { Add, Key, Put, Range } from "../engine/store/store.ts";
import { type Attributes, itemAttributes, keyAttributes, numberValue, textValue } from "./items.ts";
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

export function putAction(TableName: string, { item, ifVersion, ifCount }: Put, packed: Uint8Array): PutAction {
  const clauses: Clause[] = [];
  if (ifVersion !== undefined) clauses.push(versionIs(ifVersion));
  if (ifCount !== undefined) clauses.push([`${A.count} = :n`, { ":n": numberValue(ifCount) }]);
  return { TableName, Item: itemAttributes(item, packed), ...(clauses.length > 0 && allOf(clauses)) };
}

/** It avoids BETWEEN, for which bounds that cross are an error rather than a condition that fails. */
export function addAction(TableName: string, { key, amount, ifVersion, min, max }: Add): Update {
  const clauses = [versionIs(ifVersion)];
  clauses.push([`${A.count} >= :min`, { ":min": numberValue(Math.max(min, Number.MIN_SAFE_INTEGER)) }]);
  clauses.push([`${A.count} <= :max`, { ":max": numberValue(Math.min(max, Number.MAX_SAFE_INTEGER)) }]);
  return {
    TableName,
    Key: keyAttributes(key),
    UpdateExpression: `ADD ${A.count} :amount`,
    ...allOf(clauses, { ":amount": numberValue(amount) }),
  };
}

export const checkAction = (TableName: string, key: Key, ifVersion: number): ConditionCheck => ({
  TableName,
  Key: keyAttributes(key),
  ...allOf([versionIs(ifVersion)]),
});

export function keyCondition({ pk, from, to }: Range, names: Key): Partial<QueryCommandInput> {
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
