// One attempt at a function, a bus or SES. Each is handed its calls, so that its client loads only when it is used.
import type { PutEventsCommandInput, PutEventsResponse } from "@aws-sdk/client-eventbridge";
import type { InvocationResponse, InvokeCommandInput } from "@aws-sdk/client-lambda";
import type { SendEmailCommandInput } from "@aws-sdk/client-sesv2";
import type { DestinationKind } from "../billing/catalogue/destinations.ts";
import { own } from "../billing/common/collections.ts";
import { MINUTE_MS } from "../billing/common/time.ts";
import { mailboxHeader } from "../billing/mail/address.ts";
import type { Mail } from "../billing/mail/compose.ts";
import type { Attempt, AttemptResult, Clock, Mode, Transport } from "../engine/ports.ts";
import { InvalidCallError, UnavailableError } from "../engine/store/errors.ts";
import { ACCEPTED, handlerFailure, unanswered, withinDeadline } from "../pipeline/delivery/results.ts";
import { call } from "./calls.ts";

type Send<Input, Output> = (input: Input, signal: AbortSignal) => Promise<Output>;

export interface DestinationCalls {
  invoke: Send<InvokeCommandInput, InvocationResponse>;
  describeEventBus: Send<{ Name: string }, unknown>;
  putEvents: Send<PutEventsCommandInput, PutEventsResponse>;
  sendEmail: Send<SendEmailCommandInput, unknown>;
}

export interface DestinationOptions {
  calls: DestinationCalls;
  clock: Clock;
  mode: Mode;
  /** By the receiver's address. */
  arns: Readonly<Record<string, string>>;
}

type Sender = (attempt: Attempt, signal: AbortSignal) => Promise<AttemptResult>;

/** Tries again only after a refusal, such as throttling, that is known to have had no effect. */
const atMostOnce = <Output>(clock: Clock, name: string, send: () => Promise<Output>): Promise<Output> =>
  call(clock, { name, repeatable: false, send });

function arnOf({ arns }: DestinationOptions, { receiver }: Attempt): string {
  const arn = own(arns, receiver.address);
  if (!arn) throw new UnavailableError("The stack has no such destination");
  return arn;
}

function functionSender(options: DestinationOptions): Sender {
  const { calls, clock } = options;
  return async (attempt, signal) => {
    const input = {
      FunctionName: arnOf(options, attempt),
      InvocationType: "RequestResponse",
      Payload: attempt.body,
    } as const;
    const { FunctionError, Payload } = await atMostOnce(clock, "Lambda Invoke", () => calls.invoke(input, signal));
    return FunctionError ? handlerFailure(new TextDecoder().decode(Payload)) : ACCEPTED;
  };
}

function busSender(options: DestinationOptions): Sender {
  const { calls, clock, mode } = options;
  const seenAt = new Map<string, number>();
  return async (attempt, signal) => {
    const Name = arnOf(options, attempt);
    // EventBridge reports success for events put on a bus that does not exist.
    if (clock.now() >= (seenAt.get(Name) ?? 0) + MINUTE_MS) {
      const send = (): Promise<unknown> => calls.describeEventBus({ Name }, signal);
      await call(clock, { name: "EventBridge DescribeEventBus", repeatable: true, send });
      seenAt.set(Name, clock.now());
    }
    const { event, body } = attempt;
    const entry = { Source: `billhook.${mode}`, DetailType: event.type, Detail: body, Time: new Date(event.createdAt) };
    const { FailedEntryCount, Entries: [result] = [] } = await atMostOnce(clock, "EventBridge PutEvents", () =>
      calls.putEvents({ Entries: [{ ...entry, EventBusName: Name }] }, signal),
    );
    if (!FailedEntryCount && result?.EventId) return ACCEPTED;
    return unanswered(`EventBridge did not take the event (${result?.ErrorCode ?? "no reason given"})`);
  };
}

function mailSender({ calls, clock }: DestinationOptions): Sender {
  const utf8 = (Data: string): { Data: string; Charset: string } => ({ Data, Charset: "UTF-8" });
  return async ({ mail }, signal) => {
    const { from, replyTo, to, subject, text, html } = mail as Mail;
    const input = {
      FromEmailAddress: mailboxHeader(from),
      ReplyToAddresses: replyTo ? [mailboxHeader(replyTo)] : undefined,
      Destination: { ToAddresses: [to] },
      Content: { Simple: { Subject: utf8(subject), Body: { Text: utf8(text), Html: utf8(html) } } },
    };
    await atMostOnce(clock, "SES SendEmail", () => calls.sendEmail(input, signal));
    return ACCEPTED;
  };
}

const transportOf =
  (send: Sender): Transport =>
  (attempt) =>
    withinDeadline((signal) =>
      send(attempt, signal).catch((error) => {
        if (error instanceof UnavailableError || error instanceof InvalidCallError) return unanswered(error.message);
        throw error;
      }),
    );

export const destinationTransports = (options: DestinationOptions): Record<DestinationKind | "mail", Transport> => ({
  function: transportOf(functionSender(options)),
  bus: transportOf(busSender(options)),
  mail: transportOf(mailSender(options)),
});
