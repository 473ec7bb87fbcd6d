import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { App } from "aws-cdk-lib";
import { afterAll } from "vitest";
import cdkJson from "../../cdk.json" with { type: "json" };
import { Billhook, stackFromContext } from "../../lib/stack/index.ts";

const root = mkdtempSync(join(tmpdir(), "billhook-synth-"));
afterAll(() => rmSync(root, { recursive: true }));

export const LIVE = { mode: "live", account: "123456789012", region: "eu-west-1" };

export const ADOPTING = {
  tableStreamArn: "arn:aws:dynamodb:eu-west-1:123456789012:table/restored/stream/2030-01-01T00:00:00.000",
  stripeSecretArn: "arn:aws:secretsmanager:eu-west-1:123456789012:secret:stripe-AbCdEf",
  serverKeySecretArn: "arn:aws:secretsmanager:eu-west-1:123456789012:secret:key-AbCdEf",
};

/** With cdk.json's context, under which the CDK's own validation fails a synth. */
export const newApp = (context = {}) =>
  new App({ outdir: mkdtempSync(join(root, "out-")), autoSynth: false, context: { ...cdkJson.context, ...context } });

export function synthOf(stack) {
  const artifact = stack.node.root.synth().getStackArtifact(stack.artifactId);
  const entries = (type: string) =>
    Object.entries(artifact.template.Resources).filter(([, { Type }]) => Type === `AWS::${type}`);
  return {
    artifact,
    template: artifact.template,
    ids: (type: string) => entries(type).map(([id]) => id),
    all: (type: string) => entries(type).map(([, { Properties }]) => Properties),
    /** The properties of the one resource of a type whose logical id holds `name`. */
    one(type: string, name = "") {
      const found = entries(type).filter(([id]) => id.includes(name));
      if (found.length !== 1) throw new Error(`${found.length} resources of ${type} are called ${name}`);
      return found[0][1].Properties;
    },
  };
}

export function addAppStack(app) {
  const { stack, props } = stackFromContext(app);
  new Billhook(stack, "Billhook", props);
  return stack;
}

/** What `cdk synth -c name=value` makes of the checkout. */
export const synthApp = (context = {}) => synthOf(addAppStack(newApp(context)));
