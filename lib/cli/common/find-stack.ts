// Reads a deployed stack's outputs and first server key, with the caller's own AWS credentials.
import { CloudFormationClient, DescribeStacksCommand } from "@aws-sdk/client-cloudformation";
import { GetSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { OUTPUT_NAMES, type OutputName, serverKeyOfSecret } from "../../aws/stack-outputs.ts";

type Outputs = Partial<Record<OutputName, string>> & Record<"ApiUrl" | "ServerKeySecretArn", string>;

export async function readOutputs(stack: string, region: string | undefined): Promise<Outputs> {
  const { Stacks } = await new CloudFormationClient(region ? { region } : {})
    .send(new DescribeStacksCommand({ StackName: stack }))
    .catch((cause) => {
      const remedy = "Check its name, --region and your AWS credentials, which need cloudformation:DescribeStacks.";
      throw new Error(`The stack ${stack} cannot be read: ${cause.message}\n${remedy}`, { cause });
    });
  const outputs: Partial<Outputs> = {};
  for (const name of OUTPUT_NAMES) {
    const [found, another] = (Stacks?.[0]?.Outputs ?? []).filter(({ OutputKey }) => OutputKey?.includes(name));
    if (another) throw new Error(`The stack ${stack} has several outputs named ${name}. Use --url and --key.`);
    if (found?.OutputValue) outputs[name] = found.OutputValue;
  }
  if (outputs.ApiUrl && outputs.ServerKeySecretArn) return outputs as Outputs;
  throw new Error(`The stack ${stack} has none of billhook's outputs. Check its name, and that its deploy finished.`);
}

export async function readServerKey(arn: string, region: string | undefined): Promise<string> {
  const { SecretString = "" } = await new SecretsManagerClient(region ? { region } : {})
    .send(new GetSecretValueCommand({ SecretId: arn }))
    .catch((cause) => {
      const remedy = "Allow secretsmanager:GetSecretValue on it, or set BILLHOOK_SERVER_KEY.";
      throw new Error(`The stack's server key cannot be read: ${cause.message}\n${remedy}`, { cause });
    });
  return serverKeyOfSecret(SecretString);
}
