import * as z from "zod/mini";
import type { Context } from "../../../engine/ports.ts";
import { readSingleton } from "../../../engine/singletons.ts";
import {
  finishRotation,
  liveReceivers,
  removeReceiver,
  secretsOf,
  setReceiverStatus,
  startRotation,
  viewOfReceiver,
} from "../../../features/receivers/receivers.ts";
import { sendTestEvent } from "../../../features/receivers/repairs.ts";
import type { ReceiverView } from "../../../features/receivers/views.ts";
import { type Receiver, receiverIn, receivers } from "../../../pipeline/delivery/receivers.ts";
import { text } from "../../http/inputs.ts";
import { type RouteOf, route } from "../../http/route.ts";
import * as schemas from "./schemas.ts";

type ById = { id: string };
type Secret = { signingSecret: string; rotating: boolean };
type Act = (context: Context, id: string) => Promise<Receiver>;
type Answering<Output> = Pick<RouteOf<"GET", string, ById, Output>, "input" | "output" | "handle">;

const find: Act = async ({ store }, id) => receiverIn(await readSingleton(store, receivers), id);

const byId = (): z.ZodMiniType<ById, ById> => z.object({ id: text() });

const answeringReceiver = (act: Act): Answering<{ endpoint: ReceiverView }> => ({
  input: byId,
  output: () => z.object({ endpoint: schemas.receiver() }),
  handle: async ({ id }, context) => ({ endpoint: await viewOfReceiver(context, await act(context, id)) }),
});

const answeringSecret = (act: Act): Answering<Secret> => ({
  input: byId,
  output: () => z.object({ signingSecret: z.string(), rotating: z.boolean() }),
  async handle({ id }, context): Promise<Secret> {
    const secrets = secretsOf(await act(context, id));
    return { signingSecret: secrets[0] as string, rotating: secrets.length > 1 };
  },
});

export const receiverRoutes = [
  route({
    method: "GET",
    path: "/v1/webhook-endpoints",
    summary: "The receivers, with their health and backlog",
    openTo: "read",
    input: () => z.object({}),
    output: () => z.object({ endpoints: z.array(schemas.receiver()) }),
    async handle(_, context) {
      const live = await liveReceivers(context.store);
      return { endpoints: await Promise.all(live.map((receiver) => viewOfReceiver(context, receiver))) };
    },
  }),
  route({
    method: "GET",
    path: "/v1/webhook-endpoints/:id",
    summary: "A receiver, with its health and backlog",
    openTo: "read",
    ...answeringReceiver(find),
  }),
  route({
    method: "POST",
    path: "/v1/webhook-endpoints/:id/pause",
    summary: "Pause a receiver. Its deliveries wait, and use no attempts",
    audit: { action: "receiver.pause" },
    ...answeringReceiver((context, id) => setReceiverStatus(context, id, "paused")),
  }),
  route({
    method: "POST",
    path: "/v1/webhook-endpoints/:id/resume",
    summary: "Resume a receiver, and send what waited. What failed is sent too, if healing is on or it was given up",
    audit: { action: "receiver.resume" },
    ...answeringReceiver((context, id) => setReceiverStatus(context, id, "active")),
  }),
  route({
    method: "DELETE",
    path: "/v1/webhook-endpoints/:id",
    summary: "Remove a receiver. Its open and failed deliveries become skipped",
    audit: { action: "receiver.remove" },
    input: byId,
    output: () => z.object({ id: z.string() }),
    handle: async ({ id }, context) => ({ id: (await removeReceiver(context, id)).id }),
  }),
  route({
    method: "POST",
    path: "/v1/webhook-endpoints/:id/test",
    summary: "Send a receiver an entitlements.updated about the customer billhook_test",
    status: 202,
    audit: { action: "receiver.test" },
    input: byId,
    output: () => z.object({ delivery: schemas.delivery() }),
    handle: async ({ id }, context) => ({ delivery: await sendTestEvent(context, id) }),
  }),
  route({
    method: "GET",
    path: "/v1/webhook-endpoints/:id/secret",
    summary: "A receiver's newest signing secret",
    ...answeringSecret(find),
  }),
  route({
    method: "POST",
    path: "/v1/webhook-endpoints/:id/rotation",
    summary: "Add a new signing secret. Both sign until the rotation ends",
    audit: { action: "receiver.start_rotation" },
    ...answeringSecret(startRotation),
  }),
  route({
    method: "DELETE",
    path: "/v1/webhook-endpoints/:id/rotation",
    summary: "End a rotation, so that only the new secret signs",
    audit: { action: "receiver.finish_rotation" },
    ...answeringSecret(finishRotation),
  }),
];
