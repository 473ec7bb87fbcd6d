// AWS as a server that answers at once. The first call of each kind goes to the local cloud, and its answer is kept.
import type { Handler } from "../../lib/local/server.ts";
import type { Cloud } from "../../test/cloud/harness/index.ts";
import { rpc, type WireResponse } from "../../test/cloud/harness/wire.ts";
import { WEBHOOK_SECRET } from "../client.ts";

const SECRET: WireResponse = {
  status: 200,
  headers: { "content-type": "application/x-amz-json-1.1" },
  body: JSON.stringify({ SecretString: WEBHOOK_SECRET }),
};

export function replayingAws({ wire }: Cloud): Handler {
  const answers = new Map<string, WireResponse>();
  return async ({ headers, body }) => {
    const [, operation = ""] = String(headers["x-amz-target"]).split(".");
    if (operation === "GetSecretValue") return SECRET;
    const input = Buffer.from(body).toString();
    // A write holds new ids each time, and its answer does not depend on them.
    const kind = /Get|Query/.test(operation) ? operation + input : operation;
    const answer = answers.get(kind) ?? (await wire.send(rpc("dynamodb", operation, JSON.parse(input))));
    answers.set(kind, answer);
    return answer;
  };
}
