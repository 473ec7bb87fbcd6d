// What outlives the stack: the table and the secrets. Changing one of these construct ids would replace the resource.
import { RemovalPolicy } from "aws-cdk-lib";
import {
  AttributeType,
  BillingMode,
  type ITable,
  ProjectionType,
  StreamViewType,
  Table,
} from "aws-cdk-lib/aws-dynamodb";
import { CfnSecret, type CfnSecretProps, type ISecret, Secret } from "aws-cdk-lib/aws-secretsmanager";
import type { Construct } from "constructs";
import { ATTRIBUTES, INDEX_NAME } from "../aws/table-layout.ts";
import type { Mode } from "../engine/ports.ts";
import { acknowledge } from "./acknowledge.ts";

/** Only a first deploy that rolls back deletes them. */
const KEEP = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE;

export function createTable(scope: Construct): ITable {
  const type = AttributeType.STRING;
  const table = new Table(scope, "Table", {
    partitionKey: { name: ATTRIBUTES.pk, type },
    sortKey: { name: ATTRIBUTES.sk, type },
    billingMode: BillingMode.PAY_PER_REQUEST,
    timeToLiveAttribute: ATTRIBUTES.expiresAt,
    stream: StreamViewType.NEW_IMAGE,
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    removalPolicy: KEEP,
  });
  table.addGlobalSecondaryIndex({
    indexName: INDEX_NAME,
    partitionKey: { name: ATTRIBUTES.indexPk, type },
    sortKey: { name: ATTRIBUTES.indexSk, type },
    projectionType: ProjectionType.KEYS_ONLY,
  });
  return table;
}

function createSecret(scope: Construct, id: string, props: CfnSecretProps, whyNotRotated: string): ISecret {
  const secret = new CfnSecret(scope, id, props);
  secret.applyRemovalPolicy(KEEP);
  acknowledge(secret, "SMG4", whyNotRotated);
  return Secret.fromSecretCompleteArn(scope, `${id}Reference`, secret.ref);
}

/** The template gives it no value, so no update of the stack can overwrite the one that it has. */
export const createStripeSecret = (scope: Construct, mode: Mode): ISecret =>
  createSecret(
    scope,
    "StripeSecret",
    { description: `billhook (${mode}): STRIPE_WEBHOOK_SECRET, and optionally STRIPE_API_KEY` },
    "Stripe issues these secrets, so Secrets Manager cannot rotate them.",
  );

/** Any change to `generateSecretString` makes a new key, and locks out the apps that hold the old one. */
export const createServerKeySecret = (scope: Construct, mode: Mode): ISecret =>
  createSecret(
    scope,
    "ServerKeySecret",
    {
      description: `billhook (${mode}): the first server key, which is prefix followed by random`,
      generateSecretString: {
        secretStringTemplate: JSON.stringify({ prefix: `sk_guap_${mode}_` }),
        generateStringKey: "random",
        passwordLength: 48,
        excludePunctuation: true,
      },
    },
    "Apps hold this key, so it is replaced by creating another and revoking it.",
  );
