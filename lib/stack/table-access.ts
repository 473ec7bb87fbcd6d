import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { Grant, type IGrantable } from "aws-cdk-lib/aws-iam";
import type { FunctionName } from "../aws/environment.ts";
import { INDEX_NAME } from "../aws/table-layout.ts";
import { entryKey } from "../engine/ledger.ts";

/** IAM checks each action of a transaction as if it stood alone. No function can scan. */
const WHOLE_PORT = ["GetItem", "BatchGetItem", "Query", "PutItem", "UpdateItem", "DeleteItem", "ConditionCheckItem"];

const ACTIONS: Record<FunctionName, string[]> = {
  ingest: ["GetItem", "PutItem"],
  api: WHOLE_PORT,
  projector: WHOLE_PORT,
  delivery: ["GetItem", "BatchGetItem", "PutItem"],
  sweeper: WHOLE_PORT,
};

/** Anyone can reach ingest, so it can touch neither the API keys nor the receivers' secrets. */
const LEDGER_ONLY = { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": [entryKey("*").pk] } };

export function grantTable(table: ITable, name: FunctionName, grantee: IGrantable): void {
  const actions = ACTIONS[name].map((action) => `dynamodb:${action}`);
  const conditions = name === "ingest" ? LEDGER_ONLY : undefined;
  Grant.addToPrincipal({ grantee, actions, resourceArns: [table.tableArn], conditions });
  if (actions.includes("dynamodb:Query")) {
    const index = `${table.tableArn}/index/${INDEX_NAME}`;
    Grant.addToPrincipal({ grantee, actions: ["dynamodb:Query"], resourceArns: [index] });
  }
  table.encryptionKey?.grantDecrypt(grantee);
}
