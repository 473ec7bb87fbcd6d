import { receiverUrl } from "../../billing/catalogue/catalogue.ts";
import type { Context } from "../../engine/ports.ts";
import { RefusedError } from "../../engine/refusals.ts";
import { addressProblem } from "./address-guard.ts";
import { enrol, type Receiver, type Registration, updateReceivers } from "./receivers.ts";

export async function registerReceiver(
  context: Context,
  { url, ...registration }: Registration & { url: string },
): Promise<Receiver> {
  const problem = addressProblem(url, context.settings.allowLoopback);
  if (problem) throw new RefusedError("invalid", `url ${problem}`);
  let receiver: Receiver | undefined;
  await updateReceivers(context, (all) => {
    const [next, enrolled] = enrol(
      all,
      "registered",
      { ...registration, kind: "http", address: receiverUrl(url) },
      context.clock.now(),
    );
    receiver = enrolled;
    return next;
  });
  return receiver as Receiver;
}
