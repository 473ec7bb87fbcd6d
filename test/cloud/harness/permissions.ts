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
  const on = (action: string, { TableName, IndexName, Item, Key, ExpressionAttributeValues }: Json) => {
    const partition = ((Item ?? Key)?.pk ?? ExpressionAttributeValues?.[":pk"])?.S;
    return {
      action: `dynamodb:${action}`,
      resource: arn("dynamodb", `table/${TableName}${IndexName ? `/index/${IndexName}` : ""}`),
      // Leaving out the ids that no policy looks at lets one verdict serve many calls.
      ...(partition && { context: { "dynamodb:LeadingKeys": [partition.replace(/(?<!^attention)#.*/s, "#")] } }),
    };
  };
  const stream = input.StreamArn ?? input.ShardIterator?.match(/arn:[^|]+/)?.[0];
  if (stream) return [{ action: `dynamodb:${operation}`, resource: stream.replace(LOCAL_DYNAMODB, DYNAMODB) }];
  if (input.RequestItems) return Object.keys(input.RequestItems).map((TableName) => on(operation, { TableName }));
  if (operation !== "TransactWriteItems") return [on(operation, input)];
  return input.TransactItems.flatMap(Object.entries).map(([kind, action]: Json) =>
    on(TRANSACTION_ACTIONS[kind] as string, action),
  );
};

const scheduler: Needs = (operation, { GroupName = "default", Target }, path) => [
  { action: `scheduler:${operation}`, resource: arn("scheduler", `schedule/${GroupName}/${path.split("/").at(-1)}`) },
  { action: "iam:PassRole", resource: Target.RoleArn, context: { "iam:PassedToService": "scheduler.amazonaws.com" } },
];

/** The sender's identity, and the recipient's as in the sandbox. */
const ses: Needs = (operation, { FromEmailAddress, Destination }) => {
  const from = FromEmailAddress.replace(/.*<|>/g, "");
  return [from.split("@")[1], ...Destination.ToAddresses].map((identity) => ({
    action: `ses:${operation}`,
    resource: arn("ses", `identity/${identity}`),
    context: { "ses:FromAddress": from },
  }));
};

export const invokedArn = (path: string) => decodeURIComponent(path.split("/")[3] as string);

const NEEDS: Record<string, Needs> = {
  dynamodb,
  scheduler,
  ses,
  lambda: (_, __, path) => [{ action: "lambda:InvokeFunction", resource: invokedArn(path) }],
  events: (operation, { Name, Entries = [{ EventBusName: Name }] }) =>
    Entries.map(({ EventBusName }: Json) => ({ action: `events:${operation}`, resource: EventBusName })),
  sqs: (operation, { QueueUrl }) => [
    { action: `sqs:${operation.replace(/Batch$/, "")}`, resource: arn("sqs", QueueUrl.split("/").at(-1)) },
  ],
  secretsmanager: (operation, { SecretId }) => [{ action: `secretsmanager:${operation}`, resource: SecretId }],
};

/** The operations of the services that name them by method and path rather than in a header. */
const REST_OPERATIONS: Record<string, RegExp> = {
  Invoke: /^lambda POST \/2015-03-31\/functions\/[^/]+\/invocations$/,
  SendEmail: /^ses POST \/v2\/email\/outbound-emails$/,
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
