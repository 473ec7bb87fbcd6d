// Creates the template's resources in the engines, as CloudFormation would in an account.
import { randomBytes } from "node:crypto";
import { ACCOUNT, REGION } from "./engines.ts";
import type { Json } from "./recorder.ts";
import { type Attributes, arn, type Template } from "./template.ts";
import { rest, rpc, type Wire } from "./wire.ts";

type Create = (wire: Wire, id: string, properties: Json) => Promise<Attributes>;

/** DynamoDB Local has a region and an account of its own. */
export const LOCAL_DYNAMODB = "ddblocal:000000000000";
export const DYNAMODB = `${REGION}:${ACCOUNT}`;

const createTable: Create = async (wire, TableName, properties) => {
  const { KeySchema, AttributeDefinitions, GlobalSecondaryIndexes, BillingMode, StreamSpecification } = properties;
  const { TableNames } = await wire.ask(rpc("dynamodb", "ListTables", {}));
  if (!TableNames.includes(TableName)) {
    const table = { TableName, KeySchema, AttributeDefinitions, GlobalSecondaryIndexes, BillingMode };
    const stream = { StreamSpecification: { ...StreamSpecification, StreamEnabled: true } };
    await wire.ask(rpc("dynamodb", "CreateTable", { ...table, ...stream }));
    const { TimeToLiveSpecification } = properties;
    await wire.ask(rpc("dynamodb", "UpdateTimeToLive", { TableName, TimeToLiveSpecification }));
  }
  const { Table } = await wire.ask(rpc("dynamodb", "DescribeTable", { TableName }));
  const StreamArn = Table.LatestStreamArn.replace(LOCAL_DYNAMODB, DYNAMODB);
  return { Ref: TableName, Arn: arn("dynamodb", `table/${TableName}`), StreamArn };
};

const createQueue: Create = async (wire, id, properties) => {
  const QueueName = properties.FifoQueue ? `${id}.fifo` : id;
  const asText = ([name, value]: [string, Json]) => [name, typeof value === "string" ? value : JSON.stringify(value)];
  const Attributes = Object.fromEntries(Object.entries(properties).map(asText));
  const { QueueUrl } = await wire.ask(rpc("sqs", "CreateQueue", { QueueName, Attributes }));
  return { Ref: QueueUrl, Arn: arn("sqs", QueueName), QueueName };
};

const createSecret: Create = async (wire, Name, { GenerateSecretString: recipe }) => {
  const generated = recipe && {
    ...JSON.parse(recipe.SecretStringTemplate),
    [recipe.GenerateStringKey]: randomBytes(recipe.PasswordLength / 2).toString("hex"),
  };
  const { ARN } = await wire.ask(
    rpc("secretsmanager", "CreateSecret", { Name, SecretString: JSON.stringify(generated) }),
  );
  return { Ref: ARN };
};

const createScheduleGroup: Create = async (wire, id, { Name = id }) => {
  const { ScheduleGroupArn } = await wire.ask(rest("scheduler", "CreateGroup", "POST", `/schedule-groups/${Name}`, {}));
  return { Ref: Name, Arn: ScheduleGroupArn };
};

const createBus: Create = async (wire, _, { Name }) => ({
  Ref: Name,
  Arn: (await wire.ask(rpc("events", "CreateEventBus", { Name }))).EventBusArn,
});

const CREATED: Record<string, Create> = {
  "AWS::DynamoDB::Table": createTable,
  "AWS::Events::EventBus": createBus,
  "AWS::SQS::Queue": createQueue,
  "AWS::SecretsManager::Secret": createSecret,
  "AWS::Scheduler::ScheduleGroup": createScheduleGroup,
};

/** These need only a name: the glue plays them, or nothing here calls them. */
const NAMED: Record<string, (id: string) => string> = {
  "AWS::IAM::Role": (id) => `arn:aws:iam::${ACCOUNT}:role/${id}`,
  "AWS::Lambda::Function": (id) => arn("lambda", `function:${id}`),
  "AWS::Logs::LogGroup": (id) => arn("logs", `log-group:${id}:*`),
  "AWS::Events::Rule": (id) => arn("events", `rule/${id}`),
  "AWS::ApiGatewayV2::Api": (id) => arn("execute-api", id),
  "AWS::ApiGatewayV2::Integration": (id) => id,
  "AWS::SNS::Topic": (id) => arn("sns", id),
  "AWS::CloudWatch::Alarm": (id) => arn("cloudwatch", `alarm:${id}`),
};

/** A template lists a resource after those of its type that it refers to. */
export async function provision(template: Template, wire: Wire): Promise<void> {
  for (const [type, arnOf] of Object.entries(NAMED)) {
    for (const id of template.idsOf(type)) template.created(id, { Ref: id, Arn: arnOf(id) });
  }
  const types = Object.entries(CREATED).map(async ([type, create]) => {
    for (const id of template.idsOf(type)) template.created(id, await create(wire, id, template.propertiesOf(id)));
  });
  await Promise.all(types);
}
