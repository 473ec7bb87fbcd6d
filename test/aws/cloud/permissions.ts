// What IAM asks of a caller for each call, as AWS's service authorization reference lists it.
import { DYNAMODB, LOCAL_DYNAMODB } from "./provision.ts";
import type { Json, Permission } from "./recorder.ts";
import { arn, fail } from "./template.ts";
import type { WireRequest } from "./wire.ts";

type Needs = (operation: string, input: Json, path: string) => Permission[];

const TRANSACTION_ACTIONS: Record<string, string> = {
  Put: "PutItem",
  Update: "UpdateItem",
  Delete: "DeleteItem",
  ConditionCheck: "ConditionCheckItem",
};

const dynamodb: Needs = (operation, input) => {
  const on = (action: string, table: string) => ({
    action: `dynamodb:${action}`,
    resource: arn("dynamodb", `table/${table}`),
  });
  const stream = input.StreamArn ?? input.ShardIterator?.match(/arn:[^|]+/)?.[0];
  if (stream) return [{ action: `dynamodb:${operation}`, resource: stream.replace(LOCAL_DYNAMODB, DYNAMODB) }];
  if (input.RequestItems) return Object.keys(input.RequestItems).map((table) => on(operation, table));
  const partition = (input.Item ?? input.Key)?.pk.S;
  if (partition) {
    // Policies look only at a key's prefix, and leaving out the rest lets one verdict serve many calls.
    const context = { "dynamodb:LeadingKeys": [partition.replace(/#.*/s, "#")] };
    return [{ ...on(operation, input.TableName), context }];
  }
  if (operation !== "TransactWriteItems") {
    return [on(operation, input.IndexName ? `${input.TableName}/index/${input.IndexName}` : input.TableName)];
  }
  return input.TransactItems.flatMap(Object.entries).map(([kind, { TableName }]: Json) =>
    on(TRANSACTION_ACTIONS[kind] as string, TableName),
  );
};

const scheduler: Needs = (operation, { GroupName = "default", Target }, path) => [
  { action: `scheduler:${operation}`, resource: arn("scheduler", `schedule/${GroupName}/${path.split("/").at(-1)}`) },
  { action: "iam:PassRole", resource: Target.RoleArn, context: { "iam:PassedToService": "scheduler.amazonaws.com" } },
];

const NEEDS: Record<string, Needs> = {
  dynamodb,
  scheduler,
  sqs: (operation, { QueueUrl }) => [
    { action: `sqs:${operation.replace(/Batch$/, "")}`, resource: arn("sqs", QueueUrl.split("/").at(-1)) },
  ],
  secretsmanager: (operation, { SecretId }) => [{ action: `secretsmanager:${operation}`, resource: SecretId }],
};

/** The operations of the services that name them by method and path rather than in a header. */
const REST_OPERATIONS: Record<string, RegExp> = {
  CreateSchedule: /^scheduler POST \/schedules\/[^/]+$/,
};

export function restOperation(service: string, method: string, path: string): string {
  const line = `${service} ${method} ${path}`;
  return (
    Object.keys(REST_OPERATIONS).find((name) => REST_OPERATIONS[name]?.test(line)) ?? fail(`Unknown call: ${line}`)
  );
}

export function permissionsFor({ service, operation, path }: WireRequest, input: Json): Permission[] {
  return (NEEDS[service] ?? fail(`The local cloud does not know what ${service} needs`))(operation, input, path);
}
