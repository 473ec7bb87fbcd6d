// What the delivery function needs in order to send mail.
import { Stack } from "aws-cdk-lib";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { Grant, type Role } from "aws-cdk-lib/aws-iam";
import type { MailSettings } from "../billing/catalogue/config.ts";
import { type Mailbox, parseMailbox } from "../billing/mail/address.ts";
import { refOf } from "../engine/store/keys.ts";
import { concernList } from "../pipeline/records/pointers.ts";
import { acknowledge } from "./acknowledge.ts";

export function grantMail(grantee: Role, table: ITable, { from }: MailSettings): void {
  const { address } = parseMailbox(from) as Mailbox;
  const stack = Stack.of(grantee);
  // SES also checks the identity's default configuration set and, in its sandbox, the recipient's identity.
  const resourceArns = ["identity", "configuration-set"].map((resource) =>
    stack.formatArn({ service: "ses", resource, resourceName: "*" }),
  );
  const conditions = { StringEquals: { "ses:FromAddress": address } };
  Grant.addToPrincipal({ grantee, actions: ["ses:SendEmail"], resourceArns, conditions });
  acknowledge(grantee, "IAM5", "A condition allows mail from the configured address alone.");

  const grantOn = (action: string, partition: string): Grant =>
    Grant.addToPrincipal({
      grantee,
      actions: [`dynamodb:${action}`],
      resourceArns: [table.tableArn],
      conditions: { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": [partition] } },
    });
  grantOn("Query", refOf("customer", "*"));
  grantOn("DeleteItem", concernList("notice_without_address"));
}
