// Firing: moto stores one-time schedules but never runs them, and nothing runs the template's rules.
import { randomUUID } from "node:crypto";
import { ACCOUNT, REGION } from "./engines.ts";
import type { Glue } from "./glue.ts";
import type { Json } from "./recorder.ts";
import { arn, fail } from "./template.ts";
import { rest, rpc } from "./wire.ts";

/** A schedule that has fired is deleted only some time afterwards, and has its name until then. */
const DELETION_LAG_MS = 2000;

export interface Scheduler {
  /** Taken one for each new schedule. Otherwise it fires at the very second that it names. On AWS it is within a minute. */
  earlyByMs: number[];
}

export function fireSchedules({ recorder, background, template, iam, endpoint, wire }: Glue): Scheduler {
  const scheduler: Scheduler = { earlyByMs: [] };

  async function fire(name: string, { GroupName, Target, ActionAfterCompletion }: Json): Promise<void> {
    const role = template.idOf(Target.RoleArn);
    if (!iam.trusts(role, "scheduler.amazonaws.com", arn("scheduler", `schedule-group/${GroupName}`))) {
      fail(`The scheduler may not assume ${role}`);
    }
    const QueueUrl = template.attributesOf(template.idOf(Target.Arn)).Ref;
    await endpoint.ask(
      role,
      rpc("sqs", "SendMessage", { QueueUrl, MessageBody: Target.Input, ...Target.SqsParameters }),
    );
    if (ActionAfterCompletion !== "DELETE") return;
    const deletion = rest("scheduler", "DeleteSchedule", "DELETE", `/schedules/${name}?groupName=${GroupName}`);
    background.runAfter(DELETION_LAG_MS, () => wire.ask(deletion));
  }

  recorder.on("call", ({ operation, status, request, response }) => {
    if (operation !== "CreateSchedule" || status !== 200) return;
    const [, time] = /^at\((\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)\)$/.exec(request.ScheduleExpression) ?? [];
    if (!time || request.ScheduleExpressionTimezone !== "UTC") fail(`Cannot fire ${request.ScheduleExpression}`);
    const name = response.ScheduleArn.split("/").at(-1);
    const firesAt = Date.parse(`${time}Z`) - (scheduler.earlyByMs.shift() ?? 0);
    background.runAfter(firesAt - Date.now(), () => fire(name, request));
  });
  return scheduler;
}

/** Gives a way to run every rule at once, besides at its rate. */
export function fireRules({ template, background, iam, functionOf }: Glue, { atTheirRate }: { atTheirRate: boolean }) {
  const scheduled = template.idsOf("AWS::Events::Rule").filter((id) => template.rawPropertiesOf(id).ScheduleExpression);
  const firings = scheduled.flatMap((id) => {
    const { ScheduleExpression, Targets } = template.propertiesOf(id);
    const [, minutes] =
      /^rate\((\d+) minutes?\)$/.exec(ScheduleExpression) ?? fail(`Cannot fire ${ScheduleExpression}`);
    const rule = template.attributesOf(id).Arn as string;
    return Targets.map(({ Arn }: Json) => {
      const target = functionOf(Arn);
      if (!iam.mayInvoke(target.id, "events.amazonaws.com", rule)) fail(`${id} may not invoke ${target.id}`);
      const about = { version: "0", "detail-type": "Scheduled Event", source: "aws.events", resources: [rule] };
      const where = { account: ACCOUNT, region: REGION, detail: {} };
      const fire = () => target.invoke({ ...about, ...where, id: randomUUID(), time: new Date().toISOString() });
      const repeat = () =>
        background.runAfter(Number(minutes) * 60_000, () => {
          repeat();
          return fire();
        });
      if (atTheirRate) repeat();
      return fire;
    });
  });
  return async (): Promise<void> => void (await Promise.all(firings.map((fire) => fire())));
}
