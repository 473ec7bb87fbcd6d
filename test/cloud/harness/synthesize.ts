import { App, Stack } from "aws-cdk-lib";
import { Billhook, type BillhookProps } from "../../../lib/stack/index.ts";
import { ACCOUNT, REGION } from "./engines.ts";
import type { Json } from "./recorder.ts";

export interface Definition {
  props: BillhookProps;
  /** Creates the destinations in the stack. */
  destinations?: (stack: Stack) => BillhookProps["destinations"];
  /** Adds to the stack, or changes it, before it is synthesized. */
  extend?: (billhook: Billhook, stack: Stack) => void;
}

/** Gives the template, and leaves the assets in `outdir`. */
export function synthesize({ props, destinations, extend }: Definition, outdir: string): Json {
  const app = new App({ outdir, autoSynth: false, stackTraces: false, treeMetadata: false });
  const stack = new Stack(app, `billhook-${props.mode}`, { env: { account: ACCOUNT, region: REGION } });
  const billhook = new Billhook(stack, "Billhook", { ...props, destinations: destinations?.(stack) });
  extend?.(billhook, stack);
  return app.synth().getStackArtifact(stack.artifactId).template;
}
