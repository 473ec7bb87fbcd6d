// Secrets Manager. It is a module of its own so that a function which reads no secret does not load the client.
import { GetSecretValueCommand, PutSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import type { Clock } from "../engine/ports.ts";
import { type AwsError, CLIENT_OPTIONS, call } from "./calls.ts";

export interface Vault {
  /** Empty while the secret has no value. */
  read(id: string): Promise<string>;
  write(id: string, text: string): Promise<void>;
}

function noValueYet(error: AwsError): { SecretString: string } {
  if (error.name !== "ResourceNotFoundException") throw error;
  return { SecretString: "" };
}

export function secretsManagerVault(clock: Clock, client = new SecretsManagerClient(CLIENT_OPTIONS)): Vault {
  return {
    async read(SecretId): Promise<string> {
      const { SecretString = "" } = await call<{ SecretString?: string | undefined }>(clock, {
        name: "Secrets Manager GetSecretValue",
        repeatable: true,
        send: () => client.send(new GetSecretValueCommand({ SecretId })).catch(noValueYet),
      });
      return SecretString;
    },
    async write(SecretId, SecretString): Promise<void> {
      const command = new PutSecretValueCommand({ SecretId, SecretString });
      await call(clock, { name: "Secrets Manager PutSecretValue", repeatable: true, send: () => client.send(command) });
    },
  };
}
