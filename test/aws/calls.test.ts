import { expect, test } from "vitest";
import { call } from "../../lib/aws/calls.ts";
import { InvalidCallError, UnavailableError } from "../../lib/engine/store/errors.ts";
import { instantClock } from "./scripted-aws.ts";

const refusal = (name: string, more = {}) =>
  Object.assign(new Error("One value was zoe@example.com"), { name, $metadata: { httpStatusCode: 400 }, ...more });

const cancelled = (Code: string) =>
  refusal("TransactionCanceledException", { CancellationReasons: [{ Code: "None" }, { Code }] });

const thrownFor = (error: Error) =>
  call(instantClock(), { name: "A call", repeatable: true, send: () => Promise.reject(error) }).catch((each) => each);

test.each([refusal("ValidationException"), refusal("SerializationException"), cancelled("ValidationError")])(
  "$name for a malformed call is no outage, and quotes nothing",
  async (error) => {
    const thrown = await thrownFor(error);
    expect(thrown).toBeInstanceOf(InvalidCallError);
    expect(thrown.message).not.toContain("zoe");
  },
);

test.each(["AccessDeniedException", "ResourceNotFoundException", "ExpiredTokenException"])(
  "%s is an outage, so that the work waits until the account is mended",
  async (name) => {
    expect(await thrownFor(refusal(name))).toBeInstanceOf(UnavailableError);
  },
);
