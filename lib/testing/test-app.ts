// An app under test that is a fetch handler.
import type { ApiRequest, ApiResponse } from "../api/http/route.ts";
import type { DomainEvent } from "../billing/wire/wire.ts";
import type { Attempt } from "../engine/ports.ts";
import type { TestTransport } from "./test-transport.ts";

type FetchHandler = (request: Request) => Response | Promise<Response>;

export type App = FetchHandler | { fetch: FetchHandler };

/** What an app is started with. */
export interface AppEnvironment {
  apiUrl: string;
  apiKey: string;
  /** The app's own origin. */
  appUrl: string;
  /** The virtual clock, for the option of the same name in `createGuapLocal`. */
  now: () => number;
}

export interface AppDelivery {
  event: DomainEvent;
  /** Null if the app gave no answer. */
  status: number | null;
}

export async function answerWith(app: App, origin: string, request: ApiRequest): Promise<ApiResponse> {
  const { method, path, query, headers, body } = request;
  const asked = new Request(`${origin}${path}${query && `?${query}`}`, {
    method,
    headers: headers as Record<string, string>,
    body: body.length ? (body as BodyInit) : null,
  });
  const response = await (typeof app === "function" ? app(asked) : app.fetch(asked));
  return { status: response.status, headers: Object.fromEntries(response.headers), body: await response.text() };
}

export class TestApp {
  readonly url: string;
  /** Every attempt that billhook has made, in order. */
  readonly deliveries: AppDelivery[] = [];
  readonly #attempts = new Map<string, Attempt>();
  readonly #transport: TestTransport;

  constructor(url: string, transport: TestTransport) {
    this.url = url;
    this.#transport = transport;
    transport.watchers.set(url, (attempt, { statusCode }) => {
      this.#attempts.set(attempt.event.id, attempt);
      this.deliveries.push({ event: attempt.event, status: statusCode });
    });
  }

  /** Calls the app as its users do. */
  fetch(path: string, init?: RequestInit): Promise<Response> {
    return fetch(this.url + path, init);
  }

  /** Delivers events again, by default all of them, as `copies` requests at once for each. It gives the statuses. */
  async redeliver({ events, copies = 1 }: RedeliverOptions = {}): Promise<(number | null)[]> {
    const statuses: (number | null)[] = [];
    for (const id of events?.map((event) => event.id) ?? [...this.#attempts.keys()]) {
      const attempt = this.#attempts.get(id);
      if (!attempt) throw new Error(`${id} was never sent to this app`);
      const results = await Promise.all(Array.from({ length: copies }, () => this.#transport.send(attempt)));
      statuses.push(...results.map(({ statusCode }) => statusCode));
    }
    return statuses;
  }
}

export interface RedeliverOptions {
  events?: readonly { id: string }[];
  copies?: number;
}
