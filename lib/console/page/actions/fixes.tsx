// What support can do, beside grants: assign a payment, send a customer's state again, and dismiss.
import type { VNode } from "preact";
import type { AttentionItemView } from "../../../features/operations/views.ts";
import { ownershipText } from "../../../features/operations/wording.ts";
import { ActionButton, Field, FormButton } from "../parts/buttons.tsx";
import { call } from "../state/api.ts";
import { useMay } from "../state/caller.ts";
import type { Outcome } from "../state/outcomes.ts";
import { useCall } from "../state/resources.ts";
import { addressOf } from "../state/route.ts";
import { sendState } from "./follow.ts";

const DISMISSALS: Partial<Record<AttentionItemView["kind"], string>> = {
  failed_event: "It will stand as ignored.",
  notice_without_address: "Once its attempts are used up, this gives the mail up.",
};

export function Dismiss({ kind, subjectId }: Pick<AttentionItemView, "kind" | "subjectId">): VNode | null {
  if (!useMay("support")) return null;
  async function send(): Promise<Outcome> {
    await call("POST /v1/attention/dismiss", { kind, subjectId });
    return { tone: "good", text: "Dismissed." };
  }
  return (
    <FormButton label="Dismiss" title={`Dismiss ${subjectId}`} verb="Dismiss it" send={send}>
      <p>{DISMISSALS[kind] ?? "It stays away until it changes."}</p>
    </FormButton>
  );
}

/** A mistyped id would be accepted, and wait for an object that never comes, so it is looked up first. */
async function assign(stripeId: string, customerId: string): Promise<Outcome> {
  const { match } = await call("GET /v1/search", { id: stripeId });
  if (!match) throw new Error(`Stripe has not told billhook of ${stripeId}. Check the id.`);
  const ownership = await call("POST /v1/ownership", { stripeId, customerId });
  const before = match.customerId && match.customerId !== customerId ? ` It belonged to ${match.customerId}.` : "";
  const more = addressOf("customer", { id: customerId });
  return { tone: ownership.known ? "good" : "warn", text: ownershipText(ownership) + before, more };
}

function Unclaimed(): VNode {
  const items = useCall("GET /v1/attention", { limit: 100 }).data?.items ?? [];
  return (
    <datalist id="unclaimed">
      {items
        .filter(({ kind }) => kind === "no_app_id")
        .map(({ subjectId }) => (
          <option key={subjectId} value={subjectId} />
        ))}
    </datalist>
  );
}

export function AssignPayment({ customerId }: { customerId: string }): VNode | null {
  if (!useMay("support")) return null;
  return (
    <FormButton
      label="Assign a payment"
      title={`Assign a payment to ${customerId}`}
      verb="Assign"
      send={({ stripeId = "" }) => assign(stripeId, customerId)}
    >
      <Field label="Stripe's id">
        <input
          name="stripeId"
          list="unclaimed"
          placeholder="cs_…, pi_…, in_…, sub_… or cus_…"
          autocomplete="off"
          required
        />
      </Field>
      <Unclaimed />
      <p class="muted">
        What it grants moves here from its present owner. A Stripe customer brings all that names no one else.
      </p>
    </FormButton>
  );
}

export function AssignTo({ stripeId }: { stripeId: string }): VNode | null {
  if (!useMay("support")) return null;
  return (
    <FormButton
      label="Assign"
      title={`Assign ${stripeId}`}
      verb="Assign it"
      send={({ customerId = "" }) => assign(stripeId, customerId)}
    >
      <Field label="The app's id of the customer">
        <input name="customerId" autocomplete="off" required />
      </Field>
    </FormButton>
  );
}

export function SendState({ customerId }: { customerId: string }): VNode | null {
  if (!useMay("support")) return null;
  return (
    <ActionButton
      label="Send their state again"
      title={`Send the state of ${customerId}`}
      act={sendState(customerId)}
    />
  );
}
