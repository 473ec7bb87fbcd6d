import { Stack } from "aws-cdk-lib";
import { ApiMapping, DomainName } from "aws-cdk-lib/aws-apigatewayv2";
import { Certificate } from "aws-cdk-lib/aws-certificatemanager";
import { HostedZone } from "aws-cdk-lib/aws-route53";
import { Billhook } from "billhook/cdk";
import { expect, test } from "vitest";
import { config } from "../support/config.ts";
import { LIVE, newApp, synthApp, synthOf } from "./synth.ts";

const certificateArn = "arn:aws:acm:eu-west-1:123456789012:certificate/11111111-2222-3333-4444-555555555555";

function setUp() {
  const stack = new Stack(newApp(), "shop");
  const certificate = Certificate.fromCertificateArn(stack, "Certificate", certificateArn);
  const hostedZone = HostedZone.fromHostedZoneAttributes(stack, "Zone", {
    hostedZoneId: "Z1",
    zoneName: "example.com",
  });
  const create = (domain?) => new Billhook(stack, "Billhook", { mode: "test", config, domain });
  return { stack, certificate, hostedZone, create };
}

const output = (template, name: string) =>
  Object.entries(template.Outputs).find(([key]) => key.includes(name))[1].Value;

test("the outputs follow a domain, and the gateway and its stage stay as they were", () => {
  const before = synthApp(LIVE);
  const after = synthApp({ ...LIVE, domain: "billing.example.com", certificateArn });

  expect(output(after.template, "ApiUrl")).toBe("https://billing.example.com");
  expect(output(after.template, "WebhookUrl")).toBe("https://billing.example.com/webhooks/stripe");
  expect(output(after.template, "GatewayUrl")).toEqual(output(before.template, "ApiUrl"));
  expect(output(after.template, "DomainTarget")["Fn::GetAtt"][1]).toBe("RegionalDomainName");
  expect(after.one("ApiGatewayV2::ApiMapping").Stage).toBe("$default");
  expect(after.template.Resources).toMatchObject(before.template.Resources);
  expect(after.one("ApiGatewayV2::Api").DisableExecuteApiEndpoint).toBeUndefined();
});

test("a hosted zone gets the name's record", () => {
  const { stack, certificate, hostedZone, create } = setUp();
  create({ name: "billing.example.com", certificate, hostedZone });
  const record = synthOf(stack).one("Route53::RecordSet");
  expect(record).toMatchObject({ Name: "billing.example.com.", Type: "A", HostedZoneId: "Z1" });
});

test("a mapping of the team's own takes the stage", () => {
  const { stack, certificate, create } = setUp();
  const { httpApi: api, stage } = create();
  const domainName = new DomainName(stack, "Shared", { domainName: "api.example.com", certificate });
  new ApiMapping(stack, "Mapping", { api, stage, domainName });
  expect(synthOf(stack).one("ApiGatewayV2::ApiMapping").Stage).toBe("$default");
});

test.each([
  ["https://billing.example.com", "must be a host name"],
  ["Billing.example.com", "lower case"],
  ["billing.notexample.com", "not in the hosted zone example.com"],
])("the name %s is refused", (name, problem) => {
  const { certificate, hostedZone, create } = setUp();
  expect(() => create({ name, certificate, hostedZone })).toThrow(problem);
});

test("a domain in the context needs its certificate", () => {
  expect(() => synthApp({ domain: "billing.example.com" })).toThrow("must be given together");
});
