// The client is held against the SDK's own, which it stands in for.

import { setImmediate as nextTurn } from "node:timers/promises";
import { DynamoDBClient, GetItemCommand } from "@aws-sdk/client-dynamodb";
import { GetSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { Sha256 } from "@smithy/core/checksum";
import { SignatureV4 } from "@smithy/signature-v4";
import { afterEach, describe, expect, test, vi } from "vitest";
import { TIMEOUTS } from "../../lib/aws/calls.ts";
import { dynamoClient } from "../../lib/aws/dynamo-client.ts";
import { jsonClient } from "../../lib/aws/json-client.ts";
import { DYNAMODB, endpointOf, SECRETS_MANAGER } from "../../lib/aws/json-services.ts";
import { secretsManagerVault } from "../../lib/aws/secrets-client.ts";
import { UnavailableError } from "../../lib/engine/store/errors.ts";
import { awsEnvironment, clientOptions } from "../cloud/harness/engines.ts";
import { BROKEN, LOST, ok, refusal, SILENT, scriptedAws } from "./scripted-aws.ts";

const GET = { TableName: "T", Key: { pk: { S: "Zoë 😀" } } };

const SERVICES = [
  { service: DYNAMODB, Sdk: DynamoDBClient, Command: GetItemCommand, operation: "GetItem", input: GET },
  {
    service: SECRETS_MANAGER,
    Sdk: SecretsManagerClient,
    Command: GetSecretValueCommand,
    operation: "GetSecretValue",
    input: { SecretId: "stripe" },
  },
];

const REGIONS = [
  "us-east-1",
  "eu-west-9",
  "cn-north-1",
  "us-gov-west-1",
  "us-iso-east-1",
  "us-isob-east-1",
  "eu-isoe-west-1",
  "us-isof-south-1",
  "eusc-de-east-1",
];

const signedAt = ({ headers }): Date =>
  new Date(headers["x-amz-date"].replace(/(....)(..)(..)T(..)(..)/, "$1-$2-$3T$4:$5:"));

afterEach(() => vi.useRealTimers());

describe.each(SERVICES)("$service.name", ({ service, Sdk, Command, operation, input }) => {
  test.each(REGIONS)("is reached in %s where the SDK reaches it, with FIPS, IPv6, both or neither", (Region) => {
    const { endpointProvider } = new Sdk(clientOptions("http://127.0.0.1:1")).config;
    for (const UseFIPS of [false, true]) {
      for (const UseDualStack of [false, true]) {
        const environment = { AWS_USE_FIPS_ENDPOINT: `${UseFIPS}`, AWS_USE_DUALSTACK_ENDPOINT: `${UseDualStack}` };
        const { url } = endpointProvider({ Region, UseFIPS, UseDualStack });
        expect(endpointOf(service, Region, environment).href).toBe(url.href);
      }
    }
  });

  test("is sent what the SDK sends", async () => {
    const { options, environment, received } = await scriptedAws(ok());
    await new Sdk(options).send(new Command(input));
    await jsonClient(service, environment)(operation, input);
    const [sdk, ours] = received.map(({ path, headers, body }) => ({
      path,
      input: JSON.parse(body),
      headers: ["host", "content-type", "content-length", "x-amz-target"].map((name) => headers[name]),
      scope: /Credential=local\/\d+(\S+)/.exec(headers.authorization)[1],
    }));
    expect(ours).toEqual(sdk);
  });

  test.each([
    refusal("ThrottlingException"),
    { status: 400, headers: {}, body: '{"__type":"com.amazonaws.dynamodb.v20120810#ResourceNotFoundException"}' },
    { status: 403, headers: { "x-amzn-errortype": "AccessDeniedException:http://internal.test/" }, body: "{}" },
    BROKEN,
  ])("has its refusal %# named as the SDK names it", async (answer) => {
    const { options, environment } = await scriptedAws(answer);
    const { name } = await new Sdk(options).send(new Command(input)).catch((error) => error);
    const thrown = jsonClient(service, environment)(operation, input);
    await expect(thrown).rejects.toMatchObject({ name, $metadata: { httpStatusCode: answer.status } });
  });
});

test("a service's own endpoint variable comes before the general one, and both can be ignored", () => {
  const environment = { AWS_ENDPOINT_URL: "http://all.test", AWS_ENDPOINT_URL_SECRETS_MANAGER: "http://own.test" };
  expect(endpointOf(DYNAMODB, "us-east-1", environment).host).toBe("all.test");
  expect(endpointOf(SECRETS_MANAGER, "us-east-1", environment).host).toBe("own.test");
  const ignoring = { ...environment, AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: "true" };
  expect(endpointOf(DYNAMODB, "us-east-1", ignoring).host).toBe("dynamodb.us-east-1.amazonaws.com");
});

test("the signature holds for the request as it arrives, with the role's session token", async () => {
  const { environment, received } = await scriptedAws(ok());
  await dynamoClient({ ...environment, AWS_SESSION_TOKEN: "session" })("GetItem", GET);
  const [{ path, headers, body }] = received;
  const names = /SignedHeaders=([^,]+)/.exec(headers.authorization)[1].split(";");
  expect(names).toEqual(expect.arrayContaining(["host", "x-amz-date", "x-amz-security-token", "x-amz-target"]));
  expect(headers["x-amz-security-token"]).toBe("session");

  const signer = new SignatureV4({ ...clientOptions(""), service: "dynamodb", sha256: Sha256 });
  const covered = names.filter((name) => name !== "x-amz-content-sha256").map((name) => [name, headers[name]]);
  const arrived = { method: "POST", path, headers: Object.fromEntries(covered), body };
  const expected = await signer.sign(arrived, { signingDate: signedAt({ headers }) });
  expect(headers.authorization).toBe(expected.headers.authorization);
});

test("after a refusal, calls are dated by AWS's clock", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.UTC(2030, 0, 1) });
  const awsTime = new Date(Date.UTC(2030, 0, 1, 1));
  const skewed = refusal("InvalidSignatureException");
  const aws = await scriptedAws({ ...skewed, headers: { ...skewed.headers, date: awsTime.toUTCString() } }, ok());
  const client = dynamoClient(aws.environment);
  await expect(client("GetItem", GET)).rejects.toThrow("InvalidSignatureException");
  await client("GetItem", GET);
  expect(aws.received.map(signedAt)).toEqual([new Date(), awsTime]);
});

test("a call that is never answered ends", async () => {
  const { environment, received } = await scriptedAws(SILENT);
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const outcome = dynamoClient(environment)("GetItem", GET).catch((error) => error);
  while (!received.length) await nextTurn();
  await vi.advanceTimersByTimeAsync(TIMEOUTS.requestTimeout);
  expect(await outcome).toMatchObject({ name: "TimeoutError" });
});

test("a function with no credentials says so", () => {
  const environment = { ...awsEnvironment("http://127.0.0.1:1"), AWS_SECRET_ACCESS_KEY: undefined };
  expect(() => dynamoClient(environment)).toThrow("AWS_SECRET_ACCESS_KEY");
});

describe("the vault", () => {
  async function setUp(...answers) {
    const { environment, clock, requests } = await scriptedAws(...answers);
    return { vault: secretsManagerVault(clock, environment), requests };
  }

  test("reads past a page that is not JSON, an answer that is cut short, and a lost one", async () => {
    const page = { status: 503, headers: {}, body: "<html>Unavailable</html>" };
    const cutShort = { ...ok(), body: '{"SecretString":"wh' };
    const { vault } = await setUp(page, cutShort, LOST, ok({ SecretString: "whsec_a", VersionId: "1" }));
    expect(await vault.read("stripe")).toEqual({ text: "whsec_a", versionId: "1" });
  });

  test("reads a secret with no value as empty, and one that it may not read as an outage", async () => {
    const { vault } = await setUp(refusal("ResourceNotFoundException"), refusal("AccessDeniedException"));
    expect(await vault.read("stripe")).toEqual({ text: "", versionId: "" });
    await expect(vault.read("stripe")).rejects.toThrow(UnavailableError);
  });

  test("repeats a write under the same token, and the next under a new one", async () => {
    const { vault, requests } = await setUp(LOST, ok());
    await vault.write("stripe", "a");
    await vault.write("stripe", "b");
    const [first, repeat, next] = requests.map(({ ClientRequestToken }) => ClientRequestToken);
    expect([repeat, next.length]).toEqual([first, 36]);
    expect(next).not.toBe(first);
  });
});
