// billhook posts its events here. A GET registers this address with it.
import { createGuapLocal, createPostgresGuapStore, type GuapLocal } from "billhook/sdk";
import { connection } from "@/lib/billing";
import { ensureWorkspace, pool } from "@/lib/database";
import { setting } from "@/lib/setting";

let receiver: GuapLocal | undefined;

function handle(request: Request): Promise<Response> {
  receiver ??= createGuapLocal({
    ...connection(),
    store: createPostgresGuapStore({ client: pool }),
    webhook: { publicUrl: `${setting("APP_URL")}/api/billing/events`, events: ["subscription.updated"] },
    hooks: {
      onTrialStart: ({ customerId }) => ensureWorkspace(customerId),
      onSubscribe: ({ customerId }) => ensureWorkspace(customerId),
    },
  });
  return receiver.handler()(request);
}

export { handle as GET, handle as POST };
