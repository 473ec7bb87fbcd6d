// The real SDK clients, against a server on loopback that answers as AWS does.
import { afterEach, expect, it, onTestFinished, vi } from "vitest";
import { sdkCalls } from "../../lib/aws/destination-calls.ts";
import { destinationTransports } from "../../lib/aws/destination-transports.ts";
import { serve } from "../../lib/local/server.ts";

const ARNS = {
  "function:it": "arn:aws:lambda:eu-west-1:123456789012:function:grants",
  "bus:it": "arn:aws:events:us-east-1:123456789012:event-bus/billing",
};
const event = { id: "evt_1", type: "purchase.completed", createdAt: "2027-01-01T00:00:00.000Z", data: { name: "Zoë" } };
const mail = {
  from: { name: "Acme", address: "billing@acme.example" },
  replyTo: { name: null, address: "help@acme.example" },
  to: "zoe@example.com",
  subject: "Für Zoë",
  text: "text",
  html: "<p>html</p>",
};

const ok = (body = {}, headers = {}) => ({ status: 200, headers, body: JSON.stringify(body) });
const refusal = (status: number, type: string) => ({
  status,
  headers: { "x-amzn-errortype": type },
  body: JSON.stringify({ __type: type, message: "About zoe@example.com" }),
});
const TAKEN = ok({ FailedEntryCount: 0, Entries: [{ EventId: "1" }] });
const ACCEPTED = { statusCode: null, error: null, response: null };

afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

async function setUp(...answers) {
  const requests = [];
  const server = await serve(async ({ path, headers, body }) => {
    requests.push({ path, headers, body: JSON.parse(Buffer.from(body).toString()) });
    return answers.shift();
  }, 0);
  onTestFinished(() => server.close());
  const variables = { ENDPOINT_URL: server.url, REGION: "us-east-1", EC2_METADATA_DISABLED: "true" };
  const credentials = { ACCESS_KEY_ID: "dummy", SECRET_ACCESS_KEY: "dummy", PROFILE: undefined };
  for (const [name, value] of Object.entries({ ...variables, ...credentials })) vi.stubEnv(`AWS_${name}`, value);
  const time = { now: Date.parse(event.createdAt) };
  const clock = { now: () => time.now, sleep: async () => {} };
  const transports = destinationTransports({ calls: sdkCalls(), clock, mode: "live", arns: ARNS });
  const send = (kind: string, key = "it") =>
    transports[kind]({ receiver: { address: `${kind}:${key}` }, event, body: JSON.stringify(event), mail });
  return { requests, send, time };
}

it("a function is invoked in its own region, and waited for", async () => {
  const { requests, send } = await setUp(ok());
  expect(await send("function")).toEqual(ACCEPTED);
  const headers = { "x-amz-invocation-type": "RequestResponse", authorization: expect.stringContaining("/eu-west-1/") };
  expect(requests).toMatchObject([{ path: expect.stringContaining("grants"), headers, body: event }]);
});

it("a function's error inside a 200 is a failure", async () => {
  const { send } = await setUp(ok({ errorMessage: "x".repeat(9000) }, { "x-amz-function-error": "Unhandled" }));
  const { error, response } = await send("function");
  expect([error, response.slice(0, 18), response.length]).toEqual(["The function failed", '{"errorMessage":"x', 512]);
});

it("a bus gets the event under its type, and an entry that failed inside a 200 is a failure", async () => {
  const failed = ok({ FailedEntryCount: 1, Entries: [{ ErrorCode: "InternalFailure", ErrorMessage: "Zoë" }] });
  const { requests, send } = await setUp(ok(), TAKEN, failed);
  expect(await send("bus")).toEqual(ACCEPTED);
  expect(requests[1].body.Entries).toMatchObject([
    { EventBusName: ARNS["bus:it"], Source: "billhook.live", DetailType: event.type, Detail: JSON.stringify(event) },
  ]);
  expect(await send("bus")).toMatchObject({ error: "EventBridge did not take the event (InternalFailure)" });
});

it("a bus that is gone is a failure, though putting to it would succeed", async () => {
  const { send, time } = await setUp(ok(), TAKEN, refusal(400, "ResourceNotFoundException"), TAKEN);
  await send("bus");
  time.now += 60_000;
  expect(await send("bus")).toMatchObject({ error: "EventBridge DescribeEventBus failed (ResourceNotFoundException)" });
});

it("a mail goes to SES as text and HTML, and again only after it was throttled", async () => {
  const { requests, send } = await setUp(refusal(429, "TooManyRequestsException"), ok({ MessageId: "1" }));
  expect(await send("mail")).toEqual(ACCEPTED);
  const utf8 = (Data: string) => ({ Data, Charset: "UTF-8" });
  expect(requests[1].body).toEqual({
    FromEmailAddress: '"Acme" <billing@acme.example>',
    ReplyToAddresses: ["help@acme.example"],
    Destination: { ToAddresses: ["zoe@example.com"] },
    Content: { Simple: { Subject: utf8("Für Zoë"), Body: { Text: utf8("text"), Html: utf8("<p>html</p>") } } },
  });
});

it.each([
  ["mail", 500, "InternalFailure", "SES SendEmail"],
  ["mail", 400, "MessageRejected", "SES SendEmail"],
  ["function", 500, "ServiceException", "Lambda Invoke"],
])("a %s that meets %i %s is one call, whose error holds no address", async (kind, status, type, call) => {
  const { requests, send } = await setUp(refusal(status, type), ok());
  expect(await send(kind)).toEqual({ statusCode: null, error: `${call} failed (${type})`, response: null });
  expect(requests).toHaveLength(1);
});

it("an attempt ends after 10 s", async () => {
  let answer = () => {};
  const { requests, send } = await setUp(new Promise((resolve) => (answer = () => resolve(ok()))));
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  let result: unknown;
  send("function").then((given) => (result = given));
  while (!requests.length) await new Promise(setImmediate);
  await vi.advanceTimersByTimeAsync(9999);
  expect(result).toBeUndefined();
  await vi.advanceTimersByTimeAsync(1);
  expect(result).toMatchObject({ error: "No answer within 10 s" });
  answer();
});

it("a destination that the stack no longer has is a failure", async () => {
  const { send } = await setUp();
  expect(await send("function", "other")).toMatchObject({ error: "The stack has no such destination" });
});
