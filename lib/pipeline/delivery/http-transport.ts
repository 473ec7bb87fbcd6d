import { promises as dns, type LookupAddress } from "node:dns";
import type { LookupFunction } from "node:net";
import { Agent, buildConnector, type Dispatcher } from "undici";
import { SECOND_MS } from "../../billing/common/time.ts";
import {
  ATTEMPT_TIMEOUT_MS,
  type Attempt,
  type AttemptResult,
  type Clock,
  type Transport,
} from "../../engine/ports.ts";
import { addressProblem, isAllowedAddress } from "./address-guard.ts";
import { MAX_RESPONSE_BYTES, startOf, TOO_SLOW, unanswered } from "./results.ts";
import { signatureHeaders } from "./signatures.ts";

/**
 * How long each of a host's addresses but the last gets to connect. With Node's 250 ms, a distant receiver's IPv4
 * address is abandoned for its IPv6 one, to which a Lambda has no route. This leaves time to try a second address.
 */
const HANDSHAKE_MS = 4 * SECOND_MS;

export interface HttpTransportOptions {
  allowLoopback: boolean;
  clock: Pick<Clock, "now">;
  timeoutMs?: number;
  resolve?: (hostname: string) => Promise<LookupAddress[]>;
  /** Makes the connector, which must dial only what `lookup` gives it. */
  connector?: (lookup: LookupFunction) => buildConnector.connector;
}

export interface HttpTransport {
  send: Transport;
  close(): Promise<void>;
}

/** The socket dials the very addresses that were checked, so a name that changes its answer gains nothing. */
function guardedLookup({
  allowLoopback,
  resolve = (name) => dns.lookup(name, { all: true }),
}: HttpTransportOptions): LookupFunction {
  return (hostname, { all }, done) => {
    resolve(hostname).then(
      (addresses) => {
        const [first] = addresses;
        if (!first || !addresses.every(({ address }) => isAllowedAddress(address, allowLoopback))) {
          done(Object.assign(new Error("refused"), { code: "PRIVATE_ADDRESS" }), []);
        } else if (all) done(null, addresses);
        else done(null, first.address, first.family);
      },
      (error) => done(error, []),
    );
  };
}

function connectionFailure({ code = "unknown error" }: NodeJS.ErrnoException): AttemptResult {
  if (code === "PRIVATE_ADDRESS") return unanswered("The host resolves to a private, loopback or link-local address");
  return unanswered(`The connection failed (${code})`);
}

function resultOf(statusCode: number, received: Buffer[]): AttemptResult {
  if (statusCode >= 200 && statusCode < 300) return { statusCode, error: null, response: null };
  return {
    statusCode,
    error: `HTTP ${statusCode}${statusCode < 400 ? " (redirects are not followed)" : ""}`,
    response: startOf(Buffer.concat(received)),
  };
}

/** The status decides. The body is read only so far as it is kept, and within the same deadline. */
function post(agent: Agent, request: Dispatcher.DispatchOptions, timeoutMs: number): Promise<AttemptResult> {
  return new Promise((resolve) => {
    const received: Buffer[] = [];
    let [statusCode, size, isOver] = [0, 0, false];
    let controller: Dispatcher.DispatchController | undefined;
    const finish = (otherwise: AttemptResult | null): void => {
      clearTimeout(timer);
      resolve(statusCode >= 200 || !otherwise ? resultOf(statusCode, received) : otherwise);
    };
    const cutOff = (): void => {
      isOver = true;
      finish(TOO_SLOW);
      controller?.abort(new Error("cut off"));
    };
    const timer = setTimeout(cutOff, timeoutMs);
    agent.dispatch(request, {
      onRequestStart(started) {
        controller = started;
        if (isOver) cutOff();
      },
      onResponseStart(_, status) {
        statusCode = status;
      },
      onResponseData(_, chunk) {
        received.push(chunk);
        size += chunk.length;
        if (size > 16 * MAX_RESPONSE_BYTES) cutOff();
      },
      onResponseEnd: () => finish(null),
      onResponseError: (_, error) => finish(connectionFailure(error)),
    });
  });
}

export function createHttpTransport(options: HttpTransportOptions): HttpTransport {
  const { allowLoopback, clock, timeoutMs = ATTEMPT_TIMEOUT_MS } = options;
  const timeouts = { timeout: timeoutMs, autoSelectFamilyAttemptTimeout: HANDSHAKE_MS };
  const { connector = (lookup) => buildConnector({ lookup, ...timeouts }) } = options;
  // Sockets die while a Lambda is frozen, so they are kept only long enough to serve one burst.
  const keepAlive = { keepAliveTimeout: SECOND_MS, keepAliveMaxTimeout: SECOND_MS };
  const agent = new Agent({ connect: connector(guardedLookup(options)), ...keepAlive });

  async function send({ receiver, event, body }: Attempt): Promise<AttemptResult> {
    const problem = addressProblem(receiver.address, allowLoopback);
    if (problem) return unanswered(`The receiver's URL ${problem}`);
    const { origin, pathname, search } = new URL(receiver.address);
    const deadline = performance.now() + timeoutMs;
    const signedWith = (secrets: readonly string[]): Promise<AttemptResult> => {
      const headers = {
        "content-type": "application/json",
        "guapocado-endpoint-id": receiver.id,
        ...signatureHeaders(event.id, body, secrets, clock.now()),
        "user-agent": "billhook",
      };
      return post(
        agent,
        { origin, path: pathname + search, method: "POST", headers, body },
        deadline - performance.now(),
      );
    };
    const result = await signedWith(receiver.signingSecrets);
    // During a rotation: some verifiers read only the last signature, and the app may hold either secret.
    const mayBeSignature = receiver.signingSecrets.length > 1 && [400, 401, 403].includes(result.statusCode ?? 0);
    return mayBeSignature ? signedWith(receiver.signingSecrets.toReversed()) : result;
  }

  return { send, close: () => agent.destroy() };
}
