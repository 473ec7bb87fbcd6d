import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { Grant, type IGrantable } from "aws-cdk-lib/aws-iam";
import type { FunctionName } from "../aws/environment.ts";
import { INDEX_NAME } from "../aws/table-layout.ts";

/** IAM checks each action of a transaction as if it stood alone. No function can scan. */
const WHOLE_PORT = ["GetItem", "BatchGetItem", "Query", "PutItem", "UpdateItem", "DeleteItem", "ConditionCheckItem"];

const ACTIONS: Record<FunctionName, string[]> = {
  ingest: ["PutItem"],
  api: WHOLE_PORT,
  projector: WHOLE_PORT,
  delivery: ["GetItem", "BatchGetItem", "PutItem"],
  sweeper: WHOLE_PORT,
};

export function grantTable(table: ITable, name: FunctionName, grantee: IGrantable): void {
  const actions = ACTIONS[name].map((action) => `dynamodb:${action}`);
  Grant.addToPrincipal({ grantee, actions, resourceArns: [table.tableArn] });
  if (actions.includes("dynamodb:Query")) {
    const index = `${table.tableArn}/index/${INDEX_NAME}`;
    Grant.addToPrincipal({ grantee, actions: ["dynamodb:Query"], resourceArns: [index] });
  }
  table.encryptionKey?.grantDecrypt(grantee);
}
