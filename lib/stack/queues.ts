// The queues and the retry schedules. None holds the only copy of anything: the sweeper refills them from the table.
import { ArnFormat, Duration, Names, RemovalPolicy, Stack } from "aws-cdk-lib";
import { Grant, type IGrantable, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { CfnScheduleGroup } from "aws-cdk-lib/aws-scheduler";
import { DeduplicationScope, FifoThroughputLimit, Queue, QueueEncryption } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import type { Variable } from "../aws/environment.ts";
import { acknowledge } from "./acknowledge.ts";
import { SIZES } from "./functions.ts";

const SECURE = { enforceSSL: true, encryption: QueueEncryption.SQS_MANAGED };
const MAX_RECEIVES = 5;
/** A message that fails blocks its lane while it is hidden, so it is hidden little longer than its function can run. */
const VISIBILITY_MARGIN = Duration.seconds(30);

function grantSend(grantee: IGrantable, ...queues: Queue[]): void {
  Grant.addToPrincipal({ grantee, actions: ["sqs:SendMessage"], resourceArns: queues.map(({ queueArn }) => queueArn) });
}

export class Queues extends Construct {
  /** One message at a time for each receiver and lane. */
  readonly deliveries: Queue;
  /** Entries that are to be projected later. */
  readonly wakes: Queue;
  readonly deadDeliveries: Queue;
  /** Takes what the stream, the wakes and the scheduler give up on. Two of those cannot write to a FIFO queue. */
  readonly deadLetters: Queue;
  readonly variables: Partial<Record<Variable, string>>;
  readonly #group: CfnScheduleGroup;
  readonly #schedulerRole: Role;

  constructor(scope: Construct, id: string) {
    super(scope, id);
    const dead = { ...SECURE, retentionPeriod: Duration.days(14) };
    this.deadDeliveries = new Queue(this, "DeadDeliveries", { ...dead, fifo: true });
    this.deadLetters = new Queue(this, "DeadLetters", dead);
    this.deliveries = new Queue(this, "Deliveries", {
      ...SECURE,
      fifo: true,
      // The scheduler cannot give a deduplication id.
      contentBasedDeduplication: true,
      deduplicationScope: DeduplicationScope.MESSAGE_GROUP,
      fifoThroughputLimit: FifoThroughputLimit.PER_MESSAGE_GROUP_ID,
      visibilityTimeout: SIZES.delivery.timeout.plus(VISIBILITY_MARGIN),
      deadLetterQueue: { queue: this.deadDeliveries, maxReceiveCount: MAX_RECEIVES },
    });
    this.wakes = new Queue(this, "Wakes", {
      ...SECURE,
      visibilityTimeout: SIZES.projector.timeout.plus(VISIBILITY_MARGIN),
      deadLetterQueue: { queue: this.deadLetters, maxReceiveCount: MAX_RECEIVES },
    });

    this.#group = new CfnScheduleGroup(this, "Retries", { name: Names.uniqueResourceName(this, { maxLength: 64 }) });
    this.#group.applyRemovalPolicy(RemovalPolicy.DESTROY);
    const source = { "aws:SourceAccount": Stack.of(this).account, "aws:SourceArn": this.#group.attrArn };
    this.#schedulerRole = new Role(this, "SchedulerRole", {
      assumedBy: new ServicePrincipal("scheduler.amazonaws.com", { conditions: { StringEquals: source } }),
    });
    grantSend(this.#schedulerRole, this.deliveries, this.wakes, this.deadLetters);

    this.variables = {
      BILLHOOK_DELIVERY_QUEUE_URL: this.deliveries.queueUrl,
      BILLHOOK_DELIVERY_QUEUE_ARN: this.deliveries.queueArn,
      BILLHOOK_WAKE_QUEUE_URL: this.wakes.queueUrl,
      BILLHOOK_WAKE_QUEUE_ARN: this.wakes.queueArn,
      BILLHOOK_DEAD_LETTER_QUEUE_ARN: this.deadLetters.queueArn,
      BILLHOOK_SCHEDULE_GROUP: this.#group.ref,
      BILLHOOK_SCHEDULER_ROLE_ARN: this.#schedulerRole.roleArn,
    };
  }

  /** Allows `Queue.send` and `Queue.schedule`. */
  grantEnqueue(role: Role): void {
    grantSend(role, this.deliveries);
    const schedules = Stack.of(this).formatArn({
      service: "scheduler",
      resource: "schedule",
      resourceName: `${this.#group.ref}/*`,
      arnFormat: ArnFormat.SLASH_RESOURCE_NAME,
    });
    Grant.addToPrincipal({ grantee: role, actions: ["scheduler:CreateSchedule"], resourceArns: [schedules] });
    acknowledge(
      role,
      "IAM5",
      "Each retry or timer is a schedule with a name of its own, within this deployment's group.",
    );
    Grant.addToPrincipal({
      grantee: role,
      actions: ["iam:PassRole"],
      resourceArns: [this.#schedulerRole.roleArn],
      conditions: { StringEquals: { "iam:PassedToService": "scheduler.amazonaws.com" } },
    });
  }

  /** Allows `Queue.wake`, together with `grantEnqueue`. */
  grantWake(grantee: IGrantable): void {
    grantSend(grantee, this.wakes);
  }
}
