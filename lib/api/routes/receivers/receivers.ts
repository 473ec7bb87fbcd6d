import * as z from "zod/mini";
import type { Context } from "../../../engine/ports.ts";
import { readSingleton } from "../../../engine/singletons.ts";
import {
  finishRotation,
  removeReceiver,
  secretsOf,
  setReceiverStatus,
  startRotation,
  viewOfReceiver,
} from "../../../features/receivers/receivers.ts";
import { sendTestEvent } from "../../../features/receivers/repairs.ts";
import { type Receiver, receiverIn, receivers } from "../../../pipeline/delivery/receivers.ts";
import { text } from "../../http/inputs.ts";
import { type Route, route } from "../../http/route.ts";
import * as schemas from "./schemas.ts";

const ALL = "/v1/webhook-endpoints";
const ONE = `${ALL}/:id`;

type Act = (context: Context, id: string) => Promise<Receiver>;

const find: Act = async ({ store }, id) => receiverIn(await readSingleton(store, receivers), id);

const byId = (): z.ZodMiniType<{ id: string }> => z.object({ id: text() });

const receiverRoute = (method: Route["method"], path: string, summary: string, act: Act): Route =>
  route({
    method,
    path,
    summary,
    input: byId,
    output: () => z.object({ endpoint: schemas.receiver() }),
    handle: async ({ id }, context) => ({ endpoint: await viewOfReceiver(context, await act(context, id)) }),
  });

const secretRoute = (method: Route["method"], path: string, summary: string, act: Act): Route =>
  route({
    method,
    path,
    summary,
    input: byId,
    output: () => z.object({ signingSecret: z.string(), rotating: z.boolean() }),
    async handle({ id }, context) {
      const secrets = secretsOf(await act(context, id));
      return { signingSecret: secrets[0] as string, rotating: secrets.length > 1 };
    },
  });

export const receiverRoutes = [
  route({
    method: "GET",
    path: ALL,
    summary: "The receivers, with their health and backlog",
    input: () => z.object({}),
    output: () => z.object({ endpoints: z.array(schemas.receiver()) }),
    async handle(_, context) {
      const live = (await readSingleton(context.store, receivers)).filter(({ status }) => status !== "removed");
      return { endpoints: await Promise.all(live.map((receiver) => viewOfReceiver(context, receiver))) };
    },
  }),
  receiverRoute("GET", ONE, "A receiver, with its health and backlog", find),
  receiverRoute("POST", `${ONE}/pause`, "Pause a receiver. Its deliveries wait, and use no attempts", (context, id) =>
    setReceiverStatus(context, id, "paused"),
  ),
  receiverRoute("POST", `${ONE}/resume`, "Resume a receiver, and send what waited", (context, id) =>
    setReceiverStatus(context, id, "active"),
  ),
  route({
    method: "DELETE",
    path: ONE,
    summary: "Remove a receiver. Its open and failed deliveries become skipped",
    input: byId,
    output: () => z.object({ id: z.string() }),
    handle: async ({ id }, context) => ({ id: (await removeReceiver(context, id)).id }),
  }),
  route({
    method: "POST",
    path: `${ONE}/test`,
    summary: "Send a receiver an entitlements.updated about the customer billhook_test",
    status: 202,
    input: byId,
    output: () => z.object({ delivery: schemas.delivery() }),
    handle: async ({ id }, context) => ({ delivery: await sendTestEvent(context, id) }),
  }),
  secretRoute("GET", `${ONE}/secret`, "A receiver's newest signing secret", find),
  secretRoute("POST", `${ONE}/rotation`, "Add a new signing secret. Both sign until the rotation ends", startRotation),
  secretRoute("DELETE", `${ONE}/rotation`, "End a rotation, so that only the new secret signs", finishRotation),
];
