// @ts-nocheck: what it imports is installed only when the benchmark runs.
// A Stripe webhook on Lambda as it is usually written.
import { Logger } from "@aws-lambda-powertools/logger";
import { Metrics, MetricUnit } from "@aws-lambda-powertools/metrics";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { GetSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { DynamoDBDocumentClient, PutCommand } from "@aws-sdk/lib-dynamodb";
import Stripe from "stripe";

const logger = new Logger({ serviceName: "webhooks" });
const metrics = new Metrics({ namespace: "webhooks" });
const table = DynamoDBDocumentClient.from(new DynamoDBClient());
const secrets = new SecretsManagerClient();
let secret;

export async function handler({ body, headers }) {
  secret ??= await secrets.send(new GetSecretValueCommand({ SecretId: process.env.BILLHOOK_STRIPE_SECRET }));
  const event = Stripe.webhooks.constructEvent(body, headers["stripe-signature"], secret.SecretString);
  const put = { Item: { pk: event.id, body }, ConditionExpression: "attribute_not_exists(pk)" };
  await table.send(new PutCommand({ TableName: process.env.BILLHOOK_TABLE, ...put }));
  logger.info("received", { type: event.type });
  metrics.addMetric("Received", MetricUnit.Count, 1);
  metrics.publishStoredMetrics();
  return { statusCode: 200, body: '{"received":true}' };
}
