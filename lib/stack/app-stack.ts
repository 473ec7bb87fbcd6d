// The stack of a checkout and of the app that `billhook init` writes, set up by context values such as `-c mode=live`.
import { type App, Stack } from "aws-cdk-lib";
import { Certificate } from "aws-cdk-lib/aws-certificatemanager";
import { type ITable, Table } from "aws-cdk-lib/aws-dynamodb";
import { type ISecret, Secret } from "aws-cdk-lib/aws-secretsmanager";
import { ConfigError } from "../billing/config/parse.ts";
import type { BillhookProps, DomainProps } from "./props.ts";

function tableOfStream(stack: Stack, tableStreamArn: string): ITable {
  const [, tableArn] = /^(arn:.+:table\/[^/]+)\/stream\/.+$/.exec(tableStreamArn) ?? [];
  if (!tableArn) throw new ConfigError("tableStreamArn must look like arn:aws:dynamodb:…:table/NAME/stream/TIME.");
  return Table.fromTableAttributes(stack, "AdoptedTable", { tableArn, tableStreamArn });
}

function domainOf(stack: Stack, name: string | undefined, certificateArn: string | undefined): DomainProps | undefined {
  if (!name && !certificateArn) return undefined;
  if (!name || !certificateArn) throw new ConfigError("domain and certificateArn must be given together.");
  return { name, certificate: Certificate.fromCertificateArn(stack, "Certificate", certificateArn) };
}

/** A new stack, and the props for the `Billhook` to put in it. */
export function stackFromContext(app: App): { stack: Stack; props: BillhookProps } {
  const mode = app.node.tryGetContext("mode") ?? "test";
  const stackName = app.node.tryGetContext("stack") ?? `billhook-${mode}`;
  // cdk.json keeps values under a stack's name, so that the test stack cannot adopt the live one's table.
  const given = (name: string): string | undefined =>
    (app.node.tryGetContext(name) ?? app.node.tryGetContext(stackName)?.[name])?.toString();
  const [account, region, streamArn] = ["account", "region", "tableStreamArn"].map(given);
  if (mode === "live" && !(account && region)) {
    throw new ConfigError("A live stack must be told where it goes: add -c account=ID -c region=NAME.");
  }
  const stack = new Stack(app, stackName, {
    env: { account, region },
    description: `billhook (${mode}): Stripe webhooks in, billing state and signed domain events out`,
    terminationProtection: mode === "live",
  });
  const secret = (name: string): ISecret | undefined => {
    const arn = given(name);
    return arn ? Secret.fromSecretCompleteArn(stack, name, arn) : undefined;
  };
  const props = {
    mode,
    config: given("config"),
    alarmEmail: given("alarmEmail"),
    domain: domainOf(stack, given("domain"), given("certificateArn")),
    table: streamArn ? tableOfStream(stack, streamArn) : undefined,
    stripeSecret: secret("stripeSecretArn"),
    serverKeySecret: secret("serverKeySecretArn"),
  };
  return { stack, props };
}
