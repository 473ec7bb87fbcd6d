// The functions and buses that a deployment delivers to, checked against what the config tells `billhook dev`.
import { Annotations, Stack } from "aws-cdk-lib";
import { Grant } from "aws-cdk-lib/aws-iam";
import type { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { ShippedSettings, Variable } from "../aws/environment.ts";
import type { Catalogue } from "../billing/catalogue/catalogue.ts";
import {
  DESTINATION_KEY,
  DESTINATION_KEY_RULE,
  DESTINATION_KINDS,
  type Destination,
  type DestinationKind,
  destination,
  MAX_DESTINATIONS,
} from "../billing/catalogue/destinations.ts";
import { own } from "../billing/common/collections.ts";
import { EVENT_TYPES, type EventFilter } from "../billing/wire/wire.ts";
import { ATTEMPT_TIMEOUT_MS } from "../engine/ports.ts";
import type { BundledFunction } from "./functions.ts";
import type { BillhookProps, DestinationProps } from "./props.ts";

interface KindOnAws {
  /** Undefined for a target of another kind. */
  arnOf(target: DestinationProps): string | undefined;
  actions: string[];
}

const KINDS: Record<DestinationKind, KindOnAws> = {
  function: { arnOf: (target) => target.function?.functionArn, actions: ["lambda:InvokeFunction"] },
  bus: { arnOf: (target) => target.bus?.eventBusArn, actions: ["events:PutEvents", "events:DescribeEventBus"] },
};

/** Of a target that `problemOf` has passed. */
const kindOf = (target: DestinationProps): DestinationKind =>
  DESTINATION_KINDS.find((kind) => target[kind]) as DestinationKind;

function hasOneResource(target: DestinationProps): boolean {
  const given = DESTINATION_KINDS.filter((kind) => target[kind]);
  return given.length === 1 && KINDS[kindOf(target)].arnOf(target) !== undefined;
}

const isFilter = (events: EventFilter): boolean =>
  events === "*" || (Array.isArray(events) && events.length > 0 && events.every((type) => EVENT_TYPES.includes(type)));

const spelled = (events: EventFilter = "*"): string => (events === "*" ? events : [...new Set(events)].sort().join());

function problemOf(key: string, target: DestinationProps, { destinations }: Catalogue): string | undefined {
  const { events } = target;
  const named = own(destinations, key);
  if (!DESTINATION_KEY.test(key)) return `has a bad key: ${DESTINATION_KEY_RULE}`;
  if (!hasOneResource(target)) return `needs either a ${DESTINATION_KINDS.join(" or a ")}`;
  if (events && !isFilter(events)) return `needs events of "*" or a list of ${EVENT_TYPES.join(", ")}`;
  if (named && named.kind !== kindOf(target)) return `is a ${kindOf(target)} here and a ${named.kind} in the config`;
  if (named && events && spelled(events) !== spelled(named.events)) {
    return "has other events here than in the config, so billhook dev would not match. Give them in the config alone";
  }
  return undefined;
}

export function* destinationProblems({ destinations = {} }: BillhookProps, catalogue: Catalogue): Generator<string> {
  const entries = Object.entries(destinations);
  if (entries.length > MAX_DESTINATIONS) {
    yield `there are ${entries.length} destinations, and ${MAX_DESTINATIONS} is the most. A bus can feed many more`;
  }
  for (const [key, target] of entries) {
    const problem = problemOf(key, target, catalogue);
    if (problem) yield `the destination ${JSON.stringify(key)} ${problem}`;
  }
  for (const [key, { kind }] of Object.entries(catalogue.destinations)) {
    if (own(destinations, key)) continue;
    yield `the config has the destination "${key}", but the construct's destinations give no ${kind} for it`;
  }
}

export const destinationsOf = ({ destinations = {} }: BillhookProps, catalogue: Catalogue): Destination[] =>
  Object.entries(destinations).map(([key, target]) =>
    destination(key, kindOf(target), target.events ?? own(catalogue.destinations, key)?.events),
  );

function warnAbout(scope: BundledFunction, key: string, target: DestinationProps, catalogue: Catalogue): void {
  const warn = (id: string, text: string): void =>
    Annotations.of(scope).addWarningV2(`billhook:${id}:${key}`, `The destination "${key}" ${text}`);
  if (!own(catalogue.destinations, key)) warn("unnamed", "is not in the config, so billhook dev does not know of it.");
  const { timeout } = (target.function ?? {}) as Partial<LambdaFunction>;
  if (timeout && !timeout.isUnresolved() && timeout.toMilliseconds() > ATTEMPT_TIMEOUT_MS) {
    warn("timeout", "can run longer than an attempt's 10 s. Such a run counts as a failure, and is made again.");
  }
}

/** Only the delivery function needs the ARNs, which are not known until the deploy. The others go by the keys. */
export function connectDestinations(delivery: BundledFunction, props: BillhookProps, settings: ShippedSettings): void {
  if (!settings.destinations.length) return;
  const arns = settings.destinations.map(({ key, kind, address }) => {
    const target = props.destinations?.[key] as DestinationProps;
    const { arnOf, actions } = KINDS[kind];
    const arn = arnOf(target) as string;
    Grant.addToPrincipal({ grantee: delivery.role, actions, resourceArns: [arn] });
    warnAbout(delivery, key, target, settings.catalogue);
    return [address, arn];
  });
  const value = Stack.of(delivery).toJsonString(Object.fromEntries(arns));
  delivery.function.addEnvironment("BILLHOOK_DESTINATIONS" satisfies Variable, value);
}
