import { GuapocadoValidationError, requireText } from "../common/errors.ts";
import type { GuapStore, GuapStoreRecord } from "./store.ts";

type Attributes = Record<string, { S: string } | { N: string }>;

interface PutInput {
  TableName: string;
  Item: Attributes;
  ConditionExpression?: string;
  ExpressionAttributeValues?: Attributes;
}

/** The shape of the class `DynamoDB` in `@aws-sdk/client-dynamodb`. */
export interface DynamoDbClient {
  getItem(input: {
    TableName: string;
    Key: Attributes;
    ConsistentRead: boolean;
  }): Promise<{ Item?: Record<string, { S?: string }> }>;
  putItem(input: PutInput): Promise<unknown>;
}

export interface DynamoDbStoreOptions {
  client: DynamoDbClient;
  /** Its only key is the string `pk`, and its time-to-live attribute is `expiresAt`. */
  table: string;
}

export function createDynamoDbGuapStore({ client, table }: DynamoDbStoreOptions): GuapStore {
  const TableName = requireText("table", table);
  if (typeof client?.getItem !== "function") {
    throw new GuapocadoValidationError("client must have getItem and putItem: use new DynamoDB(), not DynamoDBClient");
  }

  function put(key: string, { value, version }: GuapStoreRecord, keepSeconds: number | undefined): PutInput {
    const Item: Attributes = { pk: { S: key }, value: { S: value }, version: { S: version } };
    if (keepSeconds !== undefined) Item.expiresAt = { N: String(Math.ceil(Date.now() / 1000 + keepSeconds)) };
    return { TableName, Item };
  }

  return {
    async get(key): Promise<GuapStoreRecord | null> {
      const { Item } = await client.getItem({ TableName, Key: { pk: { S: key } }, ConsistentRead: true });
      return Item ? { value: Item.value?.S as string, version: Item.version?.S as string } : null;
    },
    async put(key, record, keepSeconds): Promise<void> {
      await client.putItem(put(key, record, keepSeconds));
    },
    async putIf(key, expected, record, keepSeconds): Promise<boolean> {
      const asExpected = expected === null ? "attribute_not_exists(pk)" : "version = :expected";
      try {
        await client.putItem({
          ...put(key, record, keepSeconds),
          // The AWS SDK repeats a request whose answer was lost, and the repeat must not lose to its own first try.
          ConditionExpression: `${asExpected} OR version = :own`,
          ExpressionAttributeValues: {
            ":own": { S: record.version },
            ...(expected !== null && { ":expected": { S: expected } }),
          },
        });
        return true;
      } catch (error) {
        if ((error as Error).name === "ConditionalCheckFailedException") return false;
        throw error;
      }
    },
  };
}
