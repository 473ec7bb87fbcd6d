// The whole system inside a test: the real pipeline and routes, on loopback, on a clock that the test moves.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { ApiResponse } from "../api/http/route.ts";
import { KEY_HEADER } from "../api/http/route.ts";
import { type BillingConfigSource, configFor } from "../billing/catalogue/define.ts";
import { SECOND_MS } from "../billing/common/time.ts";
import { parseConfig } from "../billing/config/parse.ts";
import type { Mail } from "../billing/mail/compose.ts";
import type { DomainEvent } from "../billing/wire/wire.ts";
import type { Report } from "../engine/ports.ts";
import { generateKey } from "../features/keys/api-keys.ts";
import { type Handlers, localTransports } from "../local/destinations.ts";
import { fixedSecrets } from "../local/dev-secrets.ts";
import { type Server, serve } from "../local/server.ts";
import { type System, type SystemOptions, startSystem } from "../local/system.ts";
import { registerReceiver } from "../pipeline/delivery/register.ts";
import { addCataloguePrices } from "./catalogue-prices.ts";
import { StripeAccount, type StripeEvent } from "./stripe-account.ts";
import { RESTRICTED_KEY, type StandInOptions, StripeStandIn } from "./stripe-stand-in.ts";
import { type App, type AppEnvironment, answerWith, TestApp } from "./test-app.ts";
import {
  distinctEvents,
  type ReceivedDelivery,
  type ReceiverOptions,
  receivedDelivery,
  type TestReceiver,
} from "./test-receiver.ts";
import { TestTransport } from "./test-transport.ts";
import { VirtualClock } from "./virtual-clock.ts";
import { takeWebhookEvents, webhookRequest } from "./webhooks.ts";

export interface StripeApiOptions extends StandInOptions {
  /** With false, Stripe's events wait until `send` is called. */
  webhooks?: boolean;
  /** Starts with no products or prices. By default the account has those of the config. */
  empty?: boolean;
}

export interface TestOptions extends Pick<SystemOptions, "transports" | "stripeApiUrl"> {
  config: BillingConfigSource;
  /** The code of the config's function destinations, by key. */
  handlers?: Handlers;
  /** The clock at the start, in epoch milliseconds. The default is the present. */
  now?: number;
  /** Connects billhook to a stand-in for Stripe's API, which keeps the virtual clock's time and sends it events. */
  stripeApi?: boolean | StripeApiOptions;
  /** Set it only together with `stripeApi` or `stripeApiUrl`. */
  stripeApiKey?: string;
}

export class TestBillhook {
  readonly serverKey: string = generateKey("server", "test");
  readonly clientKey: string = generateKey("client", "test");
  readonly webhookSecret = "whsec_test";
  readonly clock: VirtualClock;
  /** Builds Stripe histories for `send`. */
  readonly stripe: StripeAccount;
  /** The mail that a deployment would have sent. */
  readonly mail: Mail[] = [];
  /** What went to a bus, or to a function that was given no handler. */
  readonly published: { destination: string; event: DomainEvent }[] = [];
  /** What the system would have logged. */
  readonly reports: Report[] = [];
  /** The API's address. */
  url = "";
  system!: System;
  readonly #directory = mkdtempSync(join(tmpdir(), "billhook-test-"));
  readonly #servers: Server[] = [];
  readonly #secrets = fixedSecrets({
    webhookSecrets: [this.webhookSecret],
    serverKey: this.serverKey,
    clientKey: this.clientKey,
  });
  readonly #transport: TestTransport;
  #options: TestOptions;
  #stripeApi: StripeStandIn | undefined;
  #hasWebhooks = false;

  private constructor(options: TestOptions) {
    this.#options = options;
    this.clock = new VirtualClock(options.now);
    this.#transport = new TestTransport(this.clock);
    this.stripe = new StripeAccount({ now: Math.floor(this.clock.now() / SECOND_MS) });
  }

  static async start(options: TestOptions): Promise<TestBillhook> {
    if (options.stripeApiKey && !options.stripeApiUrl && !options.stripeApi)
      throw new Error("A stripeApiKey needs a stripeApiUrl, so that no test calls Stripe");
    const billhook = new TestBillhook(options);
    try {
      if (options.stripeApi) await billhook.#startStripeApi(options.stripeApi === true ? {} : options.stripeApi);
      await billhook.#storeKey(billhook.#options);
      await billhook.#boot();
    } catch (error) {
      await billhook.#stripeApi?.close();
      rmSync(billhook.#directory, { recursive: true, force: true });
      throw error;
    }
    billhook.url = await billhook.#serve((request) => billhook.system.handle(request));
    return billhook;
  }

  async #startStripeApi({ webhooks = true, empty, ...options }: StripeApiOptions): Promise<void> {
    const catalogue = parseConfig(configFor(this.#options.config, "test"));
    const now = (): number => Math.max(this.clock.now(), this.stripe.now * SECOND_MS);
    this.#stripeApi = await new StripeStandIn(this.stripe, now, options).start();
    if (!empty) addCataloguePrices(this.#stripeApi, catalogue);
    this.#stripeApi.afterPage = () => this.settle();
    this.#hasWebhooks = webhooks;
    this.#options = { stripeApiKey: RESTRICTED_KEY, ...this.#options, stripeApiUrl: this.#stripeApi.url };
  }

  /** The stand-in for Stripe's API. Its objects and events are those of `stripe`. */
  get stripeApi(): StripeStandIn {
    if (!this.#stripeApi) throw new Error("There is no stand-in for Stripe's API: start with `stripeApi: true`");
    return this.#stripeApi;
  }

  #storeKey({ stripeApiKey }: Partial<TestOptions>): Promise<void> {
    return this.#secrets.storeStripeSecrets({ apiKey: stripeApiKey ?? null });
  }

  async #boot(): Promise<void> {
    const { config, handlers = {}, transports, stripeApiUrl } = this.#options;
    const catalogue = parseConfig(configFor(config, "test"));
    const local = localTransports(catalogue, {
      handlers,
      onUnhandled: (destination, event) => this.published.push({ destination, event }),
      onThrown: () => {},
      onMail: (mail) => this.mail.push(mail),
    });
    this.system = await startSystem({
      stripeApiUrl,
      directory: this.#directory,
      catalogue,
      secrets: this.#secrets,
      timers: this.clock,
      transports: { http: this.#transport.deliver, ...local, ...transports },
      report: (report) => this.reports.push(report),
    });
    await this.settle();
  }

  async #serve(handle: Parameters<typeof serve>[0]): Promise<string> {
    const server = await serve(handle, 0);
    this.#servers.push(server);
    return server.url;
  }

  /** Resolves once all is projected and delivered, but for what waits for the clock. */
  async settle(): Promise<void> {
    this.#stripeApi?.tick();
    do {
      const events = this.#hasWebhooks ? takeWebhookEvents(this.stripe) : [];
      for (const event of events) await this.#deliver([event]);
      await this.system.idle();
    } while (this.#hasWebhooks && this.stripe.events.length);
  }

  /** Moves the clock, making the retries and sweeps that fall due on the way. Stripe's clock keeps up. */
  async advance(ms: number): Promise<void> {
    await this.clock.advance(ms, () => this.settle());
    this.stripe.now = Math.max(this.stripe.now, Math.floor(this.clock.now() / SECOND_MS));
    if (this.#stripeApi) await this.settle();
  }

  /** Moves the clock in one step, and then does what is overdue. Over days it is far quicker than `advance`. */
  async skip(ms: number): Promise<void> {
    await this.settle();
    this.clock.jump(ms);
    await this.advance(0);
  }

  /** Stops and starts on the same data and secrets, as a deploy does. */
  async restart(changes: Partial<TestOptions> = {}): Promise<void> {
    await this.system.close();
    this.#options = { ...this.#options, ...changes };
    if (Object.hasOwn(changes, "stripeApiKey")) await this.#storeKey(changes);
    await this.#boot();
  }

  /** Posts one webhook as Stripe does, and does not wait for its effects. */
  post(event: object): Promise<ApiResponse> {
    return this.system.handle(webhookRequest(event, this.webhookSecret, this.clock.now()));
  }

  /** Posts events, by default the new ones of `stripe`, and waits for their effects. */
  async send(events: readonly StripeEvent[] = this.stripe.take(), { atOnce = false } = {}): Promise<void> {
    for (const group of atOnce ? [events] : events.map((event) => [event])) {
      await this.#deliver(group);
    }
    await this.settle();
  }

  async #deliver(events: readonly StripeEvent[]): Promise<void> {
    const answers = await Promise.all(events.map((event) => this.post(event)));
    const refused = answers.find(({ status }) => status !== 200);
    if (refused) throw new Error(`billhook answered ${refused.status}: ${refused.body}`);
    await this.system.idle();
  }

  /** Calls the API, by default with the server key. */
  async api<Body = unknown>(
    method: string,
    path: string,
    body?: unknown,
    key: string = this.serverKey,
  ): Promise<{ status: number; body: Body }> {
    const request = { method, headers: { [KEY_HEADER]: key }, body: body === undefined ? null : JSON.stringify(body) };
    const response = await fetch(this.url + path, request);
    const answer = { status: response.status, body: (await response.json()) as Body };
    if (this.#hasWebhooks && this.stripe.events.length) await this.settle();
    return answer;
  }

  /** Starts and registers an app that records what it is sent. */
  async receiver({ events = "*", answer = () => 200 }: ReceiverOptions = {}): Promise<TestReceiver> {
    const deliveries: ReceivedDelivery[] = [];
    const url = await this.#serve(async (request) => {
      const delivery = receivedDelivery(request, this.clock.now());
      deliveries.push(delivery);
      return { status: await answer(delivery), headers: {}, body: "" };
    });
    this.#transport.virtualOrigins.add(url);
    const { id, address, signingSecrets } = await registerReceiver(this.system.context, { url, events });
    const signingSecret = signingSecrets[0] as string;
    return { id, url: address, signingSecret, deliveries, events: () => distinctEvents(deliveries) };
  }

  /** Serves an app on loopback. `start` builds it, and registers its receiver under `appUrl`. */
  async mount(start: (environment: AppEnvironment) => App | Promise<App>): Promise<TestApp> {
    let app: App = () => new Response("The app is still starting", { status: 503 });
    const appUrl: string = await this.#serve((request) => answerWith(app, appUrl, request));
    const mounted = new TestApp(appUrl, this.#transport);
    app = await start({ apiUrl: this.url, apiKey: this.serverKey, appUrl, now: this.clock.now });
    return mounted;
  }

  async close(): Promise<void> {
    await this.system.close();
    await this.#transport.close();
    await Promise.all(this.#servers.map((server) => server.close()));
    await this.#stripeApi?.close();
    rmSync(this.#directory, { recursive: true, force: true });
  }
}

export const startBillhook = (options: TestOptions): Promise<TestBillhook> => TestBillhook.start(options);
