// From the checkout: npx cdk synth --app "npx tsx examples/purchase-workflow/app.ts"
import { App } from "aws-cdk-lib";
import { addPurchaseWorkflowStack } from "./stack.ts";

addPurchaseWorkflowStack(new App());
