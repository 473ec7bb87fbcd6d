import { describe, expect, test } from "vitest";
import { FUNCTION_NAMES } from "../../lib/aws/environment.ts";
import { OUTPUT_NAMES } from "../../lib/aws/stack-outputs.ts";
import { GRACE_MS } from "../../lib/pipeline/sweeper/cursors.ts";
import { ADOPTING, addAppStack, LIVE, newApp, synthApp } from "./synth.ts";

const { template, all, one, ids, artifact } = synthApp();
const live = synthApp(LIVE);

const functionOf = (name: string) => one("Lambda::Function", `${name}Function`);
const statementsOf = (name: string, from = one) => from("IAM::Policy", `${name}Role`).PolicyDocument.Statement;
const actionsOf = (name: string) => statementsOf(name).flatMap(({ Action }) => Action);

describe("data", () => {
  test("keeps its logical ids, which are all that outlives the stack", () => {
    const kept = Object.entries(template.Resources).filter(
      ([, { DeletionPolicy = "Delete" }]) => DeletionPolicy !== "Delete",
    );
    const policies = { DeletionPolicy: "RetainExceptOnCreate", UpdateReplacePolicy: "Retain" };
    expect(kept).toMatchObject([
      ["BillhookTable87E04AE3", policies],
      ["BillhookStripeSecretDEAE3035", policies],
      ["BillhookServerKeySecret2BE48BC6", policies],
    ]);
  });

  test("in the queues, schedules and log, and the API's address, survive an upgrade too", () => {
    expect(["SQS::Queue", "Scheduler::ScheduleGroup", "Logs::LogGroup", "ApiGatewayV2::Api"].flatMap(ids)).toEqual([
      "BillhookQueuesDeadDeliveries1720C094",
      "BillhookQueuesDeadLetters5CE1818A",
      "BillhookQueuesDeliveries00A02EB5",
      "BillhookQueuesWakesD9F91248",
      "BillhookQueuesRetries00132278",
      "BillhookLogs849E4F12",
      "BillhookHttpApi93A336B5",
    ]);
  });

  test("is in a table with backups, expiry, a stream and one index of keys", () => {
    const keys = (hash, range) => [
      { AttributeName: hash, KeyType: "HASH" },
      { AttributeName: range, KeyType: "RANGE" },
    ];
    expect(one("DynamoDB::Table")).toMatchObject({
      KeySchema: keys("pk", "sk"),
      GlobalSecondaryIndexes: [
        { IndexName: "lists", KeySchema: keys("xp", "xs"), Projection: { ProjectionType: "KEYS_ONLY" } },
      ],
      BillingMode: "PAY_PER_REQUEST",
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
      StreamSpecification: { StreamViewType: "NEW_IMAGE" },
      TimeToLiveSpecification: { AttributeName: "t", Enabled: true },
    });
  });

  test("in the secrets cannot be overwritten by an upgrade", () => {
    expect(Object.keys(one("SecretsManager::Secret", "Stripe"))).toEqual(["Description"]);
    // Changing any of this would give every deployment a new server key.
    expect(live.one("SecretsManager::Secret", "ServerKey").GenerateSecretString).toEqual({
      SecretStringTemplate: '{"prefix":"sk_guap_live_"}',
      GenerateStringKey: "random",
      PasswordLength: 48,
      ExcludePunctuation: true,
    });
  });

  test("can be adopted, and then none is created", () => {
    const adopting = synthApp({ ...LIVE, ...ADOPTING });
    expect(["DynamoDB::Table", "SecretsManager::Secret"].flatMap(adopting.ids)).toEqual([]);
    expect(adopting.one("Lambda::EventSourceMapping", "DynamoDB").EventSourceArn).toBe(ADOPTING.tableStreamArn);
    expect(adopting.one("Lambda::Function", "api").Environment.Variables).toMatchObject({
      BILLHOOK_TABLE: "restored",
      BILLHOOK_STRIPE_SECRET: ADOPTING.stripeSecretArn,
      BILLHOOK_SERVER_KEY_SECRET: ADOPTING.serverKeySecretArn,
    });
    const table = "arn:aws:dynamodb:eu-west-1:123456789012:table/restored";
    expect(statementsOf("api", adopting.one).map(({ Resource }) => Resource)).toEqual(
      expect.arrayContaining([table, `${table}/index/lists`, ADOPTING.stripeSecretArn, ADOPTING.serverKeySecretArn]),
    );
  });
});

describe("functions", () => {
  test.each(FUNCTION_NAMES)("%s runs on Node 24, well within the sweeper's grace, with no local switch", (name) => {
    const { Runtime, Architectures, Timeout, Environment, ReservedConcurrentExecutions } = functionOf(name);
    expect([Runtime, Architectures, ReservedConcurrentExecutions]).toEqual(["nodejs24.x", ["arm64"], undefined]);
    expect(Timeout * 1000).toBeLessThan(GRACE_MS / 2);
    expect(Object.keys(Environment.Variables).join()).not.toMatch(/LOOPBACK|TIME_SCALE|STRIPE_API_URL|ENDPOINT/);
  });

  test("the stream hands over new entries only, and a bad one cannot block its shard", () => {
    const mapping = one("Lambda::EventSourceMapping", "DynamoDB");
    expect(mapping.FilterCriteria.Filters.map(({ Pattern }) => JSON.parse(Pattern))).toEqual([
      { eventName: ["INSERT"], dynamodb: { Keys: { sk: { S: ["entry"] } } } },
    ]);
    expect(mapping).toMatchObject({
      StartingPosition: "TRIM_HORIZON",
      FunctionResponseTypes: ["ReportBatchItemFailures"],
      BisectBatchOnFunctionError: true,
      MaximumRetryAttempts: 3,
      DestinationConfig: { OnFailure: { Destination: expect.anything() } },
    });
  });

  test.each([
    ["Deliveries0", "delivery"],
    ["Wakes", "projector"],
  ])("a message in %s stays hidden for longer than %s can run, and has somewhere to die", (queue, name) => {
    const { VisibilityTimeout, RedrivePolicy } = one("SQS::Queue", `Queues${queue}`);
    expect(VisibilityTimeout).toBeGreaterThan(functionOf(name).Timeout);
    expect(RedrivePolicy.maxReceiveCount).toBe(5);
  });

  test("a lane's messages are handled one at a time, and wakes can fail one by one", () => {
    expect(one("SQS::Queue", "QueuesDeliveries")).toMatchObject({
      FifoQueue: true,
      ContentBasedDeduplication: true,
      DeduplicationScope: "messageGroup",
      FifoThroughputLimit: "perMessageGroupId",
    });
    expect(one("Lambda::EventSourceMapping", "deliveryFunction").BatchSize).toBe(1);
    expect(one("Lambda::EventSourceMapping", "Wakes").FunctionResponseTypes).toEqual(["ReportBatchItemFailures"]);
  });

  test("the sweeper runs each minute, and is updated after the projector", () => {
    const idOf = (name) => ids("Lambda::Function").find((id) => id.includes(name));
    expect(one("Events::Rule").ScheduleExpression).toBe("rate(1 minute)");
    expect(template.Resources[idOf("sweeper")].DependsOn).toContain(idOf("projector"));
  });
});

describe("roles", () => {
  const holdersOf = (pattern: RegExp) =>
    FUNCTION_NAMES.filter((name) => actionsOf(name).some((each) => pattern.test(each)));

  test("ingest reaches only the ledger's items, by key", () => {
    expect(statementsOf("ingest").filter(({ Action }) => `${Action}`.includes("dynamodb:"))).toMatchObject([
      {
        Action: ["dynamodb:GetItem", "dynamodb:PutItem"],
        Condition: { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": ["entry#*"] } },
      },
    ]);
  });

  test("each power is held only where it is used", () => {
    expect(holdersOf(/^(sqs|scheduler|iam):/)).toEqual(["projector", "delivery", "sweeper"]);
    expect(holdersOf(/^secretsmanager:/)).toEqual(["ingest", "api", "projector", "sweeper"]);
    expect(holdersOf(/PutSecretValue/)).toEqual(["api"]);
    expect(holdersOf(/Scan|\*/)).toEqual([]);
    expect(FUNCTION_NAMES.filter((name) => JSON.stringify(statementsOf(name)).includes("ServerKey"))).toEqual(["api"]);
    expect(all("IAM::Role").flatMap(({ ManagedPolicyArns = [] }) => ManagedPolicyArns)).toEqual([]);
  });

  test("the only grant on every resource is the one that IAM cannot narrow", () => {
    const onEverything = FUNCTION_NAMES.flatMap((name) => statementsOf(name)).filter(
      ({ Resource }) => Resource === "*",
    );
    expect(onEverything.map(({ Action }) => Action)).toEqual(["dynamodb:ListStreams"]);
  });
});

describe("the stack", () => {
  test("throttles by both rate and burst, and keeps logs for a month", () => {
    const { DefaultRouteSettings } = one("ApiGatewayV2::Stage");
    expect(DefaultRouteSettings).toEqual({ ThrottlingRateLimit: 500, ThrottlingBurstLimit: 1000 });
    expect(one("Logs::LogGroup").RetentionInDays).toBe(30);
  });

  test.each(OUTPUT_NAMES)("has one output for the CLI to find as %s", (name) => {
    expect(Object.keys(template.Outputs).filter((key) => key.includes(name))).toHaveLength(1);
  });

  test("for live and the one for test share no name, so they can share an account", () => {
    const namesIn = (json) =>
      Object.values(json.Resources).flatMap(({ Properties = {} }) =>
        Object.entries(Properties)
          .filter(([key, value]) => /(?<!Policy|Stage|Metric)Name$/.test(key) && typeof value === "string")
          .map(([, value]) => value),
      );
    expect([artifact.stackName, live.artifact.stackName]).toEqual(["billhook-test", "billhook-live"]);
    expect(namesIn(template).length).toBeGreaterThan(0);
    expect(namesIn(template).filter((name) => namesIn(live.template).includes(name))).toEqual([]);
  });

  test("takes the values that cdk.json keeps under its own name, and not another stack's", () => {
    const context = { "billhook-live": { ...LIVE, ...ADOPTING }, region: "us-west-2" };
    const isAdopting = (stack) => !stack.node.findChild("Billhook").node.tryFindChild("Table");
    const [forLive, forTest] = ["live", "test"].map((mode) => addAppStack(newApp({ ...context, mode })));
    expect([forLive.account, forLive.region, isAdopting(forLive)]).toEqual([LIVE.account, "us-west-2", true]);
    expect(isAdopting(forTest)).toBe(false);
  });

  test("for live goes only where it is told, and resists deletion", () => {
    expect(live.artifact).toMatchObject({
      environment: { name: "aws://123456789012/eu-west-1" },
      terminationProtection: true,
    });
    expect(() => synthApp({ mode: "live", region: "eu-west-1" })).toThrow("-c account=ID -c region=NAME");
  });
});
