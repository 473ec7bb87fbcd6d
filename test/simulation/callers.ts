// Those who call a deployment: Stripe, the app and an operator. Each tries again until it has an answer.
import { receivers } from "../../lib/pipeline/delivery/receivers.ts";
import type { Answer, Cloud } from "./world/cloud.ts";
import { LONGEST_STALL_MS, type World } from "./world/worker.ts";

/** How much a customer has spent. The two differ by calls that had no key and got no answer. */
export interface Spent {
  least: number;
  most: number;
  /** It has been taken off both. */
  refunded: number;
}

export class Callers {
  readonly spent = new Map<string, Spent>();
  readonly #world: World;
  readonly #cloud: Cloud;

  constructor(world: World, cloud: Cloud) {
    this.#world = world;
    this.#cloud = cloud;
  }

  #pause = () => this.#world.loop.sleep(LONGEST_STALL_MS + this.#world.dice.between(1, 30_000));

  async sendEvent(event: object) {
    const body = Buffer.from(JSON.stringify(event));
    while ((await this.#cloud.postWebhook(body)) !== 200) await this.#pause();
  }

  /** Gives the first answer that is not a server's error. */
  async call(method: string, path: string, body?: object, headers?: object): Promise<Answer> {
    for (;;) {
      const answer = await this.#cloud.callApi(method, path, body, headers);
      if (answer.status < 500) return answer as Answer;
      await this.#pause();
    }
  }

  async post(path: string, body: object): Promise<number> {
    return (await this.call("POST", path, body)).status;
  }

  #count(customerId: string, least: number, most = least) {
    const spent = this.spent.get(customerId) ?? { least: 0, most: 0, refunded: 0 };
    this.spent.set(customerId, {
      least: spent.least + least,
      most: spent.most + most,
      refunded: spent.refunded + Math.max(0, -most),
    });
  }

  /** Up to two copies of the call race each other. Gives whether it was granted. */
  async changeUsage(action: "consume" | "refund", customerId: string, amount: number, idempotencyKey: string) {
    const request = { customerId, amount, idempotencyKey };
    const copies = this.#world.dice.times(1, 2, () => this.post(`/v1/usage/api-calls/${action}`, request));
    const isGranted = (await Promise.all(copies)).includes(200);
    if (isGranted) this.#count(customerId, action === "consume" ? amount : -amount);
    return isGranted;
  }

  /** Without a key a call cannot be repeated safely, so it is made once. */
  async consumeOnce(customerId: string, amount: number) {
    const { status = 502 } = await this.#cloud.postApi("/v1/usage/api-calls/consume", { customerId, amount });
    if (status !== 429) this.#count(customerId, status === 200 ? amount : 0, amount);
  }

  #receiverIds = (): string[] => this.#cloud.store.item(receivers.key)?.data.map(({ id }) => id) ?? [];

  replayEvent = (id: string) => this.post(`/v1/events/${id}/replay`, {});

  replayDeliveries = () =>
    Promise.all(this.#receiverIds().map((endpointId) => this.post("/v1/deliveries/replay", { endpointId })));

  async replayOneDelivery() {
    const { deliveries } = await this.#cloud.observe(
      `/v1/deliveries?status=${this.#world.dice.pick(["failed", "failed", "delivered"])}`,
    );
    if (deliveries.length)
      await this.post("/v1/deliveries/replay", { deliveryId: this.#world.dice.pick(deliveries).id });
  }

  sendCustomerState = (customerId: string) => this.post("/v1/customers/send-state", { customerId });

  sendState = (id = this.#world.dice.pick(this.#receiverIds())) =>
    this.post(`/v1/webhook-endpoints/${id}/send-state`, {});

  async pauseReceiver(ms: number) {
    const id = this.#world.dice.pick(this.#receiverIds());
    if (!id) return;
    await this.post(`/v1/webhook-endpoints/${id}/pause`, {});
    await this.#world.loop.sleep(ms + LONGEST_STALL_MS);
    await this.post(`/v1/webhook-endpoints/${id}/resume`, {});
  }
}
