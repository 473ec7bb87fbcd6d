import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createTelemetry } from "../../lib/aws/telemetry.ts";
import { REPORTS } from "../support/reports.ts";
import { synthApp } from "./synth.ts";
import { metricsOfAlarm, metricsOfLine, metricsOfWidget, widgetsOf } from "./watched-metrics.ts";

const { all, one, ids } = synthApp();
const alarms = all("CloudWatch::Alarm");
const widgets = widgetsOf(one("CloudWatch::Dashboard"));
const watched = [...widgets.flatMap(metricsOfWidget), ...alarms.flatMap(metricsOfAlarm)];

/** What each function would log, given the deployment's name that the template gives it. */
const lines = all("Lambda::Function").flatMap(({ Environment }) => {
  const written = [];
  const telemetry = createTelemetry(Environment.Variables.BILLHOOK_DEPLOYMENT, Date, (line) => written.push(line));
  for (const report of [...Object.values(REPORTS), { ...REPORTS.projected, lagMs: 60_000 }]) telemetry.report(report);
  telemetry.flush();
  return written;
});
const ours = lines.flatMap(metricsOfLine);

/** From each service's list of CloudWatch metrics. An HTTP API's differ from a REST API's. */
const FROM_AWS = [
  ["AWS/Lambda", ["Invocations", "Errors", "Throttles", "IteratorAge"], "FunctionName", "Lambda::Function"],
  ["AWS/SQS", ["ApproximateAgeOfOldestMessage", "ApproximateNumberOfMessagesVisible"], "QueueName", "SQS::Queue"],
  ["AWS/ApiGateway", ["Count", "5xx"], "ApiId", "ApiGatewayV2::Api"],
].flatMap(([namespace, names, dimension, type]) =>
  names.flatMap((name) => ids(type).map((id) => ({ namespace, name, dimensions: { [dimension]: id } }))),
);

test("every metric on a widget or an alarm is emitted, with the same dimensions", () => {
  for (const metric of watched) expect([...ours, ...FROM_AWS]).toContainEqual(metric);
});

test("every metric that is paid for is on the dashboard", () => {
  expect(ours.length).toBeGreaterThan(0);
  for (const metric of ours) expect(widgets.flatMap(metricsOfWidget)).toContainEqual(metric);
});

test("the metrics stay within the ten that CloudWatch does not bill, and the alarms watch only one more", () => {
  expect(alarms.flatMap(metricsOfAlarm).length).toBeLessThanOrEqual(11);
  expect(new Set(ours.map((metric) => JSON.stringify(metric))).size).toBeLessThanOrEqual(10);
});

test("the dashboard leads with failed deliveries, and its queries name only what is logged", () => {
  const logged = lines.map((line) => JSON.parse(line));
  const queries = widgets.flatMap(({ query }) => query ?? []);
  expect(widgets[0].query).toMatch(/what = "attempted"[\s\S]*min\(@timestamp\).* by receiverId, error/);
  for (const query of queries) {
    expect(query).toContain(`SOURCE '${ids("Logs::LogGroup")}'`);
    const kinds = query.match(/(?<=")\w+(?=")/g);
    const fields = logged.filter(({ what }) => kinds.includes(what)).flatMap(Object.keys);
    const named = query.match(/(?<= by |coalesce\()[\w, ]+/g).flatMap((list) => list.split(", "));
    expect(logged.map(({ what }) => what)).toEqual(expect.arrayContaining(kinds));
    expect(fields).toEqual(expect.arrayContaining(named));
  }
});

test("every alarm goes to the topic, which CloudWatch may publish to", () => {
  for (const { AlarmActions } of alarms) expect(AlarmActions).toEqual([{ Ref: ids("SNS::Topic")[0] }]);
  expect(one("SNS::TopicPolicy").PolicyDocument.Statement).toContainEqual(
    expect.objectContaining({
      Effect: "Allow",
      Action: "sns:Publish",
      Principal: { Service: "cloudwatch.amazonaws.com" },
    }),
  );
});

test("the runbook has an entry for each alarm, and for no other", () => {
  const section = readFileSync("docs/runbook.md", "utf8")
    .split(/^## /m)
    .find((text) => text.startsWith("Alarms"));
  const names = alarms.map(({ AlarmDescription }) => /See "(\w+)"/.exec(AlarmDescription)[1]);
  expect(section.match(/(?<=^### ).+/gm)).toEqual(names);
});
