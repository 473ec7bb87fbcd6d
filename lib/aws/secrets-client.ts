// The secrets' vault, on Secrets Manager.
import { randomUUID } from "node:crypto";
import type * as SecretsManager from "@aws-sdk/client-secrets-manager";
import type { Clock } from "../engine/ports.ts";
import { type AwsError, call } from "./calls.ts";
import { type JsonClient, jsonClient } from "./json-client.ts";
import { type Environment, SECRETS_MANAGER } from "./json-services.ts";

type SecretValue = Pick<SecretsManager.GetSecretValueResponse, "SecretString" | "VersionId">;

type SecretsClient = JsonClient<{
  GetSecretValue: { input: SecretsManager.GetSecretValueRequest; output: SecretValue };
  PutSecretValue: { input: SecretsManager.PutSecretValueRequest; output: object };
}>;

export interface SecretVersion {
  /** Both are empty while the secret has no value. */
  text: string;
  versionId: string;
}

export interface Vault {
  /** For a while after a write, it may still give the version before. */
  read(id: string): Promise<SecretVersion>;
  write(id: string, text: string): Promise<void>;
}

function noValueYet(error: AwsError): SecretValue {
  if (error.name !== "ResourceNotFoundException") throw error;
  return {};
}

export function secretsManagerVault(clock: Clock, environment: Environment): Vault {
  const client: SecretsClient = jsonClient(SECRETS_MANAGER, environment);
  return {
    async read(SecretId): Promise<SecretVersion> {
      const { SecretString = "", VersionId = "" } = await call(clock, {
        name: "Secrets Manager GetSecretValue",
        repeatable: true,
        send: () => client("GetSecretValue", { SecretId }).catch(noValueYet),
      });
      return { text: SecretString, versionId: VersionId };
    },
    async write(SecretId, SecretString): Promise<void> {
      // With its token, a write that did land makes no second version.
      const input = { SecretId, SecretString, ClientRequestToken: randomUUID() };
      await call(clock, {
        name: "Secrets Manager PutSecretValue",
        repeatable: true,
        send: () => client("PutSecretValue", input),
      });
    },
  };
}
