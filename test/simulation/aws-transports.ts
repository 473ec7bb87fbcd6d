// The real transports for functions, buses and mail, over AWS calls that reach the simulated endpoints.
import { type DestinationCalls, destinationTransports } from "../../lib/aws/destination-transports.ts";
import { unanswered } from "../../lib/pipeline/delivery/results.ts";
import type { Transports, Wire } from "./receivers.ts";

const awsError = (name: string, httpStatusCode?: number) =>
  Object.assign(new Error(name), { name, $metadata: { httpStatusCode } });

/** Each refuses as AWS does: Lambda and EventBridge inside a 200. */
function callsOver(wire: Wire): DestinationCalls {
  const reach = (body?: string) =>
    wire(body).catch(({ message }) => {
      throw message.endsWith("throttled") ? awsError("TooManyRequestsException", 429) : awsError("TimeoutError");
    });
  return {
    invoke: async ({ Payload }) => ((await reach(Payload)) ? {} : { FunctionError: "Unhandled" }),
    describeEventBus: async () => ({}),
    putEvents: async ({ Entries: [{ Detail }] }) =>
      (await reach(Detail))
        ? { FailedEntryCount: 0, Entries: [{ EventId: "1" }] }
        : { FailedEntryCount: 1, Entries: [{ ErrorCode: "InternalFailure" }] },
    async sendEmail() {
      if (!(await reach())) throw awsError("MessageRejected", 400);
    },
  };
}

/** `alter` replaces some of the calls, to show that the simulation notices. */
export const awsTransports =
  (alter = (_: DestinationCalls): Partial<DestinationCalls> => ({})): Transports =>
  (wire, { clock, settings: { mode, destinations } }) => {
    const calls = callsOver(wire);
    const arns = Object.fromEntries(destinations.map(({ address }) => [address, `arn:${address}`]));
    return {
      ...destinationTransports({ calls: { ...calls, ...alter(calls) }, clock, mode, arns }),
      http: ({ body }) =>
        wire(body).then(
          (isTaken) => ({ statusCode: isTaken ? 200 : 500, error: isTaken ? null : "Refused", response: null }),
          () => unanswered("No answer"),
        ),
    };
  };
