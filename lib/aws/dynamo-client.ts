// The DynamoDB calls that billhook makes.
import type * as DynamoDb from "@aws-sdk/client-dynamodb";
import { type JsonClient, jsonClient } from "./json-client.ts";
import { DYNAMODB, type Environment } from "./json-services.ts";

export type DynamoClient = JsonClient<{
  GetItem: { input: DynamoDb.GetItemInput; output: DynamoDb.GetItemOutput };
  BatchGetItem: { input: DynamoDb.BatchGetItemInput; output: DynamoDb.BatchGetItemOutput };
  Query: { input: DynamoDb.QueryInput; output: DynamoDb.QueryOutput };
  PutItem: { input: DynamoDb.PutItemInput; output: DynamoDb.PutItemOutput };
  UpdateItem: { input: DynamoDb.UpdateItemInput; output: DynamoDb.UpdateItemOutput };
  DeleteItem: { input: DynamoDb.DeleteItemInput; output: DynamoDb.DeleteItemOutput };
  TransactWriteItems: { input: DynamoDb.TransactWriteItemsInput; output: DynamoDb.TransactWriteItemsOutput };
}>;

export const dynamoClient = (environment: Environment): DynamoClient => jsonClient(DYNAMODB, environment);
