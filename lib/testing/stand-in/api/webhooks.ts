import type Stripe from "stripe";
import { given, mergeMetadata, nulls } from "../state/fields.ts";
import type { State } from "../state/state.ts";
import { type Endpoint, endpoint, listing, retrieval } from "./endpoint.ts";
import { flag, list, metadata, or, type Reader, required, text, url } from "./form.ts";

const KIND = "webhook_endpoint";
const PATH = "/v1/webhook_endpoints";

/** What the Dashboard would reveal. */
export const signingSecretOf = ({ id }: { id: string }): string => `whsec_${id.slice(3)}`;

function create(state: State, params: Stripe.WebhookEndpointCreateParams): Stripe.WebhookEndpoint {
  const { url, enabled_events, api_version, description } = params;
  const added = state.add<Stripe.WebhookEndpoint>({
    id: state.id("we"),
    object: KIND,
    created: state.now,
    enabled_events,
    livemode: false,
    metadata: mergeMetadata({}, params.metadata),
    status: "enabled",
    url,
    ...nulls("api_version application description"),
    ...given({ api_version, description }),
  });
  return { ...added, secret: signingSecretOf(added) };
}

function update(state: State, params: Stripe.WebhookEndpointUpdateParams, id: string): Stripe.WebhookEndpoint {
  const held = state.get(KIND, id);
  const { url, enabled_events, description, disabled } = params;
  const status = disabled === undefined ? held.status : disabled ? "disabled" : "enabled";
  const changes = { ...given({ url, enabled_events, description }), status };
  return state.change(held, { ...changes, metadata: mergeMetadata(held.metadata, params.metadata) });
}

const eventTypes = list(text) as Reader<Stripe.WebhookEndpointCreateParams.EnabledEvent[]>;
const apiVersion = text as Reader<Stripe.WebhookEndpointCreateParams.ApiVersion>;
const notes = { description: or(text, ""), metadata: or(metadata, "") };

export const webhookEndpoints: Endpoint[] = [
  endpoint(
    `POST ${PATH}`,
    KIND,
    { ...notes, api_version: apiVersion, enabled_events: required(eventTypes), url: required(url) },
    create,
  ),
  endpoint(`POST ${PATH}/:id`, KIND, { ...notes, disabled: flag, enabled_events: eventTypes, url }, update),
  endpoint(`DELETE ${PATH}/:id`, KIND, {}, (state, _, id) => state.remove(state.get(KIND, id))),
  retrieval(PATH, KIND),
  listing(PATH, KIND, {}),
  listing<"event", Stripe.EventListParams>(
    "/v1/events",
    "event",
    { type: text, types: list(text, 20) },
    { types: ({ type }, types) => !types || types.includes(type) },
  ),
];
