import { CfnOutput, Names, RemovalPolicy, Stack } from "aws-cdk-lib";
import type { HttpApi, IHttpStage } from "aws-cdk-lib/aws-apigatewayv2";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { Grant, type IGrantable } from "aws-cdk-lib/aws-iam";
import { LogGroup, RetentionDays } from "aws-cdk-lib/aws-logs";
import type { ISecret } from "aws-cdk-lib/aws-secretsmanager";
import type { ITopic } from "aws-cdk-lib/aws-sns";
import { Construct } from "constructs";
import { WEBHOOK_PATH } from "../api/http/route.ts";
import type { FunctionName, Variable } from "../aws/environment.ts";
import type { OutputName } from "../aws/stack-outputs.ts";
import { Alarms } from "./alarms.ts";
import { createDashboard } from "./dashboard.ts";
import { createServerKeySecret, createStripeSecret, createTable } from "./data.ts";
import { connectDestinations } from "./destinations.ts";
import { Domain, stageOf } from "./domain.ts";
import { BundledFunction } from "./functions.ts";
import { grantMail } from "./mail.ts";
import type { BillhookProps } from "./props.ts";
import { Queues } from "./queues.ts";
import { settingsOf } from "./settings.ts";
import { grantTable } from "./table-access.ts";
import { createHttpApi, type Functions, feedDelivery, feedProjector, scheduleSweeper } from "./triggers.ts";

function grantPutValue(secret: ISecret, grantee: IGrantable): void {
  // A secret that is known only by name has six more characters in its ARN.
  const resourceArns = [secret.secretFullArn ?? `${secret.secretArn}-??????`];
  Grant.addToPrincipal({ grantee, actions: ["secretsmanager:PutSecretValue"], resourceArns });
  secret.encryptionKey?.grantEncrypt(grantee);
}

/** One deployment of billhook, for one of Stripe's modes. */
export class Billhook extends Construct {
  /** What apps give the SDK as `apiUrl`. */
  readonly apiUrl: string;
  /** Where Stripe sends its events. */
  readonly webhookUrl: string;
  readonly httpApi: HttpApi;
  /** For an `ApiMapping` of your own. */
  readonly stage: IHttpStage;
  readonly table: ITable;
  readonly stripeSecret: ISecret;
  readonly serverKeySecret: ISecret;
  readonly alarmTopic: ITopic;
  readonly functions: Functions;

  constructor(scope: Construct, id: string, props: BillhookProps) {
    super(scope, id);
    const settings = settingsOf(props);
    const deployment = Names.uniqueResourceName(this, {
      maxLength: 100,
      separator: "-",
      allowedSpecialCharacters: "-",
    });
    this.table = props.table ?? createTable(this);
    this.stripeSecret = props.stripeSecret ?? createStripeSecret(this, props.mode);
    this.serverKeySecret = props.serverKeySecret ?? createServerKeySecret(this, props.mode);
    const queues = new Queues(this, "Queues");
    const logGroup = new LogGroup(this, "Logs", {
      retention: props.logRetention ?? RetentionDays.ONE_MONTH,
      removalPolicy: RemovalPolicy.DESTROY,
    });

    const create = (name: FunctionName, own: Partial<Record<Variable, string>>): BundledFunction => {
      const variables = { BILLHOOK_DEPLOYMENT: deployment, BILLHOOK_TABLE: this.table.tableName, ...own };
      const bundled = new BundledFunction(this, name, { name, settings, logGroup, variables });
      grantTable(this.table, name, bundled.role);
      return bundled;
    };
    const stripe = { BILLHOOK_STRIPE_SECRET: this.stripeSecret.secretArn };
    const ingest = create("ingest", stripe);
    const api = create("api", { ...stripe, BILLHOOK_SERVER_KEY_SECRET: this.serverKeySecret.secretArn });
    const projector = create("projector", { ...stripe, ...queues.variables });
    const delivery = create("delivery", queues.variables);
    const sweeper = create("sweeper", { ...stripe, ...queues.variables });

    for (const { role } of [ingest, api, projector, sweeper]) this.stripeSecret.grantRead(role);
    grantPutValue(this.stripeSecret, api.role);
    this.serverKeySecret.grantRead(api.role);
    for (const { role } of [projector, delivery, sweeper]) queues.grantEnqueue(role);
    for (const { role } of [projector, sweeper]) queues.grantWake(role);
    connectDestinations(delivery, props, settings);
    if (settings.catalogue.notices?.email) grantMail(delivery.role, this.table, settings.catalogue.notices.email);

    const functions = {
      ingest: ingest.function,
      api: api.function,
      projector: projector.function,
      delivery: delivery.function,
      sweeper: sweeper.function,
    };
    this.functions = functions;
    this.httpApi = createHttpApi(this, deployment, functions, props);
    this.stage = stageOf(this.httpApi);
    const domain = props.domain && new Domain(this, "Domain", this.httpApi, props.domain);
    this.apiUrl = domain?.url ?? this.httpApi.apiEndpoint;
    this.webhookUrl = this.apiUrl + WEBHOOK_PATH;
    feedProjector(functions, this.table, queues);
    feedDelivery(functions, queues, props);
    scheduleSweeper(this, functions);

    const monitored = { deployment, api: this.httpApi, functions, queues, logGroup };
    const alarms = new Alarms(this, "Alarms", monitored, props.alarmEmail);
    this.alarmTopic = alarms.topic;
    this.#addOutputs(createDashboard(this, monitored, alarms.all).dashboardName);
  }

  /** Lets an app call the API with no gateway in between: `lambda:InvokeFunction` on the API function. It still needs a key. */
  grantInvokeApi(grantee: IGrantable): Grant {
    const resourceArns = [this.functions.api.functionArn];
    return Grant.addToPrincipal({ grantee, actions: ["lambda:InvokeFunction"], resourceArns });
  }

  #addOutputs(dashboardName: string): void {
    const { region } = Stack.of(this);
    const outputs: Record<OutputName, string> = {
      ApiUrl: this.apiUrl,
      WebhookUrl: this.webhookUrl,
      GatewayUrl: this.httpApi.apiEndpoint,
      ApiFunctionArn: this.functions.api.functionArn,
      ServerKeySecretArn: this.serverKeySecret.secretArn,
      StripeSecretArn: this.stripeSecret.secretArn,
      AlarmTopicArn: this.alarmTopic.topicArn,
      DashboardUrl: `https://console.aws.amazon.com/cloudwatch/home?region=${region}#dashboards:name=${dashboardName}`,
    };
    for (const [name, value] of Object.entries(outputs)) new CfnOutput(this, name, { value });
  }
}
