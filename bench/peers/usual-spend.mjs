// @ts-nocheck: what it imports is installed only when the benchmark runs.
// A spend on Lambda as it is usually written: a conditional update, made idempotent by Powertools.
import { IdempotencyConfig, makeIdempotent } from "@aws-lambda-powertools/idempotency";
import { DynamoDBPersistenceLayer } from "@aws-lambda-powertools/idempotency/dynamodb";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { DynamoDBDocumentClient, UpdateCommand } from "@aws-sdk/lib-dynamodb";

export function createHandler(tableName, clientOptions) {
  const client = new DynamoDBClient(clientOptions);
  const table = DynamoDBDocumentClient.from(client);
  const config = new IdempotencyConfig({ eventKeyJmesPath: "idempotencyKey", expiresAfterSeconds: 90 * 86_400 });
  const layout = { tableName, keyAttr: "pk", sortKeyAttr: "sk" };
  const persistenceStore = new DynamoDBPersistenceLayer({ ...layout, awsSdkV3Client: client });

  async function spend({ customerId, amount }) {
    const update = new UpdateCommand({
      TableName: tableName,
      Key: { pk: `usual#${customerId}`, sk: "meter" },
      UpdateExpression: "ADD spent :amount",
      ConditionExpression: "attribute_not_exists(spent) OR spent <= :most",
      ExpressionAttributeValues: { ":amount": amount, ":most": 10_000 - amount },
      ReturnValues: "ALL_NEW",
    });
    return { balance: 10_000 - (await table.send(update)).Attributes.spent };
  }

  const spendOnce = makeIdempotent(spend, { persistenceStore, config });
  return {
    close: () => client.destroy(),
    async handler({ body }, context) {
      config.registerLambdaContext(context);
      return { statusCode: 200, body: JSON.stringify(await spendOnce(JSON.parse(body))) };
    },
  };
}
