// A deployment of billhook without an account: the synthesized template and its unchanged bundles, on DynamoDB Local
// and moto. Only the glue that AWS itself provides is played here.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { dynamoClient } from "../../../lib/aws/dynamo-client.ts";
import { DynamoStore } from "../../../lib/aws/dynamo-store.ts";
import { serverKeyOfSecret } from "../../../lib/aws/stack-outputs.ts";
import { systemClock } from "../../../lib/engine/system-clock.ts";
import type { SecretValues } from "../../../lib/local/dev-secrets.ts";
import { serve } from "../../../lib/local/server.ts";
import { Endpoint } from "./endpoint.ts";
import { awsEnvironment, startDynamoDb, startMoto } from "./engines.ts";
import { createGateway } from "./gateway.ts";
import { Background, type Glue } from "./glue.ts";
import { Iam } from "./iam.ts";
import { LocalFunction } from "./lambda.ts";
import { provision } from "./provision.ts";
import { pollQueue } from "./queue-poller.ts";
import { Recorder } from "./recorder.ts";
import { fireRules, fireSchedules } from "./schedules.ts";
import { seed } from "./seed.ts";
import { pollStream, type StreamPoller } from "./stream-poller.ts";
import type { Definition } from "./synthesize.ts";
import { fail, Template } from "./template.ts";
import { findTools } from "./tools.ts";
import { rpc, Wire } from "./wire.ts";

export interface CloudOptions extends Definition {
  /** What is left out stays as the stack made it. */
  secrets?: Partial<SecretValues>;
  port?: number;
  /** Where the table is kept between runs. The default is memory. */
  directory?: string;
  timeScale?: number;
  stripeApiUrl?: string;
  /** Sweeps each minute, as on AWS. Otherwise only `sweep` does. */
  sweeping?: boolean;
  recorder?: Recorder;
}

type Cleanup = () => unknown;

export type Cloud = Awaited<ReturnType<typeof assemble>> & { close(): Promise<void> };

/** The engines start while the stack is synthesized. */
async function deploy(options: CloudOptions, cleanups: Cleanup[]) {
  const tools = findTools();
  const outdir = mkdtempSync(join(tmpdir(), "billhook-cloud-"));
  cleanups.push(() => rmSync(outdir, { recursive: true }));
  const starting = [startDynamoDb(tools, options.directory), startMoto(tools)] as const;
  const started = Promise.allSettled(starting);
  cleanups.push(async () => Promise.all((await started).map((each) => "value" in each && each.value.stop())));
  await nextTurn();
  const template = new Template((await import("./synthesize.ts")).synthesize(options, outdir), outdir);
  const [dynamoDb, moto] = await Promise.all(starting);
  const wire = new Wire(dynamoDb.url, moto.url);
  const client = dynamoClient(awsEnvironment(dynamoDb.url));
  cleanups.push(() => wire.close());
  await provision(template, wire);
  const store = new DynamoStore(client, template.idsOf("AWS::DynamoDB::Table")[0] as string, systemClock);
  await seed(template, wire, store, options.secrets ?? {});
  return { tools, template, wire, store };
}

async function assemble(options: CloudOptions, cleanups: Cleanup[]) {
  const { recorder = new Recorder({ keep: true }), timeScale = 1, sweeping = false, port = 0 } = options;
  const { tools, template, wire, store } = await deploy(options, cleanups);
  const iam = new Iam(template);
  const endpoint = new Endpoint(wire, iam, recorder);
  const endpointServer = await serve(endpoint.handle, 0);
  const variables = {
    AWS_ENDPOINT_URL: endpointServer.url,
    BILLHOOK_ALLOW_LOOPBACK: "true",
    BILLHOOK_TIME_SCALE: `${timeScale}`,
    // Without a stand-in, a call to Stripe ends here too, and counts as a fault.
    BILLHOOK_STRIPE_API_URL: options.stripeApiUrl ?? endpointServer.url,
  };
  const functions = template
    .idsOf("AWS::Lambda::Function")
    .map((id) => new LocalFunction(id, { template, recorder, node24: tools.node24, variables }));
  const background = new Background(recorder);
  cleanups.push(endpointServer.close, ...functions.map(({ stop }) => stop), () => background.stop());

  const functionOf = (physical: string) => functions.find(({ id }) => id === template.idOf(physical)) as LocalFunction;
  endpoint.invoke = (arn, event) => functionOf(arn).invoke(event);
  const glue: Glue = { template, recorder, endpoint, wire, iam, background, functionOf };
  const mappings = template.all("AWS::Lambda::EventSourceMapping");
  const from = (service: string) => mappings.filter(({ EventSourceArn }) => EventSourceArn.includes(`:${service}:`));
  for (const mapping of from("sqs")) pollQueue(glue, mapping);
  const [stream] = from("dynamodb").map((mapping) => pollStream(glue, mapping)) as [StreamPoller];
  await stream.poll();
  const scheduler = fireSchedules(glue);
  const sweep = fireRules(glue, { atTheirRate: sweeping });
  const gateway = await serve(createGateway(glue), port);
  // Calls that closing cuts short are not faults.
  cleanups.push(gateway.close, () => recorder.removeAllListeners("fault"));

  const SecretId = template.output("ServerKeySecretArn");
  const { SecretString } = await wire.ask(rpc("secretsmanager", "GetSecretValue", { SecretId }));
  return {
    ...glue,
    url: gateway.url,
    serverKey: serverKeyOfSecret(SecretString),
    /** The table, behind the functions' backs. */
    store,
    stream,
    scheduler,
    sweep,
    /** Resolves once all that is left waits for a schedule or a delayed message. */
    idle: () => background.idle(),
    /** By the construct's name for it, such as "ingest". */
    function: (name: string) => functions.find(({ id }) => id.includes(`${name}Function`)) ?? fail(`No ${name}`),
  };
}

export async function startCloud(options: CloudOptions): Promise<Cloud> {
  const cleanups: Cleanup[] = [];
  const close = async () => {
    for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  };
  try {
    return { ...(await assemble(options, cleanups)), close };
  } catch (error) {
    await close();
    throw error;
  }
}
