import { withStripe } from "../lib/aws/pipeline-context.ts";
import { reporting } from "../lib/aws/runtime.ts";
import { workerContext } from "../lib/aws/worker-context.ts";
import { sweep } from "../lib/pipeline/sweeper/sweep.ts";

const context = withStripe(workerContext);

export const handler = reporting("sweep", (): Promise<void> => sweep(context));
