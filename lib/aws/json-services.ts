// The two services that a cold start waits for, and where they are reached. A test holds these against the SDK's rules.
import { partition } from "@aws-sdk/core/client";

export type Environment = Readonly<Record<string, string | undefined>>;

type Variant = "fips" | "dual-stack";

interface EndpointChoice {
  partitionName: string;
  isFips: boolean;
  isDualStack: boolean;
}

export interface JsonService {
  /** As its hosts and signatures name it. */
  name: string;
  contentType: string;
  targetPrefix: string;
  endpointVariable: string;
  /** In some partitions, the ordinary host name already serves FIPS or IPv6. */
  alreadyServes(choice: EndpointChoice): Variant | null;
}

export const DYNAMODB: JsonService = {
  name: "dynamodb",
  contentType: "application/x-amz-json-1.0",
  targetPrefix: "DynamoDB_20120810",
  endpointVariable: "AWS_ENDPOINT_URL_DYNAMODB",
  alreadyServes: ({ partitionName, isDualStack }) => (partitionName === "aws-us-gov" && !isDualStack ? "fips" : null),
};

export const SECRETS_MANAGER: JsonService = {
  name: "secretsmanager",
  contentType: "application/x-amz-json-1.1",
  targetPrefix: "secretsmanager",
  endpointVariable: "AWS_ENDPOINT_URL_SECRETS_MANAGER",
  alreadyServes({ partitionName, isFips }): Variant | null {
    const partitions = isFips ? ["aws", "aws-us-gov"] : ["aws", "aws-us-gov", "aws-cn"];
    return partitions.includes(partitionName) ? "dual-stack" : null;
  },
};

export function endpointOf(service: JsonService, region: string, environment: Environment): URL {
  const configured = environment[service.endpointVariable] || environment.AWS_ENDPOINT_URL;
  if (configured && environment.AWS_IGNORE_CONFIGURED_ENDPOINT_URLS !== "true") return new URL(configured);

  const { name: partitionName, dnsSuffix, dualStackDnsSuffix } = partition(region);
  const isFips = environment.AWS_USE_FIPS_ENDPOINT === "true";
  const isDualStack = environment.AWS_USE_DUALSTACK_ENDPOINT === "true";
  const served = service.alreadyServes({ partitionName, isFips, isDualStack });
  const label = isFips && served !== "fips" ? `${service.name}-fips` : service.name;
  const suffix = isDualStack && served !== "dual-stack" ? dualStackDnsSuffix : dnsSuffix;
  return new URL(`https://${label}.${region}.${suffix}`);
}
