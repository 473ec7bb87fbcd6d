// Secrets Manager. It is a module of its own so that a function which reads no secret does not load the client.
import {
  GetSecretValueCommand,
  type GetSecretValueResponse,
  PutSecretValueCommand,
  SecretsManagerClient,
} from "@aws-sdk/client-secrets-manager";
import type { Clock } from "../engine/ports.ts";
import { type AwsError, CLIENT_OPTIONS, call } from "./calls.ts";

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

function noValueYet(error: AwsError): { SecretString: string } {
  if (error.name !== "ResourceNotFoundException") throw error;
  return { SecretString: "" };
}

export function secretsManagerVault(clock: Clock, client = new SecretsManagerClient(CLIENT_OPTIONS)): Vault {
  return {
    async read(SecretId): Promise<SecretVersion> {
      const { SecretString = "", VersionId = "" } = await call<Partial<GetSecretValueResponse>>(clock, {
        name: "Secrets Manager GetSecretValue",
        repeatable: true,
        send: () => client.send(new GetSecretValueCommand({ SecretId })).catch(noValueYet),
      });
      return { text: SecretString, versionId: VersionId };
    },
    async write(SecretId, SecretString): Promise<void> {
      const command = new PutSecretValueCommand({ SecretId, SecretString });
      await call(clock, { name: "Secrets Manager PutSecretValue", repeatable: true, send: () => client.send(command) });
    },
  };
}
