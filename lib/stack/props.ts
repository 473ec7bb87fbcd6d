import type { ThrottleSettings } from "aws-cdk-lib/aws-apigatewayv2";
import type { ICertificate } from "aws-cdk-lib/aws-certificatemanager";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import type { IEventBus } from "aws-cdk-lib/aws-events";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { RetentionDays } from "aws-cdk-lib/aws-logs";
import type { IHostedZone } from "aws-cdk-lib/aws-route53";
import type { ISecret } from "aws-cdk-lib/aws-secretsmanager";
import type { BillingConfigSource } from "../billing/catalogue/define.ts";
import type { EventFilter } from "../billing/wire/wire.ts";
import type { Mode } from "../engine/ports.ts";

/** A function that is invoked with each event, or a bus that each is put on. */
export type DestinationProps = (
  | { readonly function: IFunction; readonly bus?: undefined }
  | { readonly bus: IEventBus; readonly function?: undefined }
) & {
  /** @default the events that the config gives this key, or else "*" */
  readonly events?: EventFilter;
};

export interface DomainProps {
  /** A host name, such as `billing.example.com`. */
  readonly name: string;
  /** It must cover the name, and be in the stack's region. */
  readonly certificate: ICertificate;
  /**
   * The zone in which to create the name's record.
   * @default none: point a CNAME at the output `DomainTarget`
   */
  readonly hostedZone?: IHostedZone;
}

export interface BillhookProps {
  /** Which of Stripe's modes this deployment takes events of. Each mode needs a deployment of its own. */
  readonly mode: Mode;
  /**
   * The billing config, a function that gives it for the mode, or the path of its `.ts` or `.json` file.
   * @default billing.config.ts or billing.config.json in the working directory
   */
  readonly config?: BillingConfigSource | string;
  /**
   * Up to 10 receivers inside the account. A key is an identity: renaming it discards the deliveries that wait.
   * @default none
   */
  readonly destinations?: Readonly<Record<string, DestinationProps>>;
  /**
   * A name of your own for the API and the webhook. The gateway's own address keeps working.
   * @default the gateway's address
   */
  readonly domain?: DomainProps;
  /**
   * An address to subscribe to the alarms. AWS first mails it a link to confirm.
   * @default nobody is subscribed
   */
  readonly alarmEmail?: string;
  /**
   * A table of an earlier deployment, or one restored from its backup. It must be given with its `tableStreamArn`.
   * @default a new table, which is kept when the stack is deleted
   */
  readonly table?: ITable;
  /**
   * The secret that holds Stripe's signing secrets and API key.
   * @default a new secret with no value, which is kept when the stack is deleted
   */
  readonly stripeSecret?: ISecret;
  /**
   * The secret in which an earlier deployment generated its first server key.
   * @default a new secret with a new key, which is kept when the stack is deleted
   */
  readonly serverKeySecret?: ISecret;
  /**
   * Requests a second. Stripe's webhooks and the API each get this much, so neither can crowd the other out.
   * @default a rate of 500 with bursts of 1,000
   */
  readonly throttle?: Required<ThrottleSettings>;
  /**
   * The most delivery functions that run at once, from 2 to 1,000. A receiver that hangs can occupy 8.
   * @default 8 for each receiver
   */
  readonly deliveryConcurrency?: number;
  /** @default RetentionDays.ONE_MONTH */
  readonly logRetention?: RetentionDays;
}
