// Gives a customer credits, a feature or a free month, and takes them back.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { DAY_MS, isoFromMs } from "../../../billing/common/time.ts";
import type { CustomerGrant } from "../../../billing/wire/usage.ts";
import { grantText } from "../../../features/operations/entitlement-wording.ts";
import type { EntitlementView } from "../../../features/operations/views.ts";
import { Field, type Fields, FormButton } from "../parts/buttons.tsx";
import { call } from "../state/api.ts";
import { useMay } from "../state/caller.ts";
import type { Outcome } from "../state/outcomes.ts";
import { useCall } from "../state/resources.ts";

const FREE_DAYS = 30;
const MAX_REASON_LENGTH = 500;

const NOUNS = { meter: "Credits", limit: "More", feature: "Feature" } as const;

const Reason = (): VNode => (
  <Field label="Reason">
    <input name="reason" maxLength={MAX_REASON_LENGTH} pattern=".*\S.*" autocomplete="off" required />
  </Field>
);

/** The value of a choice is its type, a space, and its key. */
function GrantFields({ entitlements }: { entitlements: EntitlementView[] }): VNode {
  const plans = useCall("GET /v1/plans", {}).data?.plans ?? [];
  const ofType = (type: EntitlementView["type"]): string[][] =>
    entitlements.filter((each) => each.type === type).map(({ key }) => [`${type} ${key}`, `${NOUNS[type]}: ${key}`]);
  const recurring = plans.filter(({ config }) => config.pricing?.mode === "recurring");
  const choices = [
    ...ofType("meter"),
    ...ofType("feature"),
    ...ofType("limit"),
    ...recurring.map(({ key, name }) => [`plan ${key}`, `A free month: ${name}`]),
  ];
  const [chosen, setChosen] = useState<string>();
  const [type] = (chosen ?? choices[0]?.[0] ?? "").split(" ");
  const isPlan = type === "plan";
  return (
    <>
      <Field label="What">
        <select name="what" onChange={({ currentTarget }) => setChosen(currentTarget.value)} required>
          {choices.map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      </Field>
      {(type === "meter" || type === "limit") && (
        <Field label="Amount">
          <input name="amount" type="number" min="1" step="1" required />
        </Field>
      )}
      <Field label="Ends after, in days" key={isPlan}>
        <input
          name="days"
          type="number"
          min="1"
          max="3650"
          step="1"
          placeholder="never"
          defaultValue={isPlan ? FREE_DAYS : ""}
          required={isPlan}
        />
      </Field>
      {isPlan && <p class="muted">This gives the plan's access. Stripe still bills any subscription that they have.</p>}
      <Reason />
    </>
  );
}

export function Grant(props: { customerId: string; entitlements: EntitlementView[] }): VNode | null {
  const { customerId } = props;
  // A form that is sent again must ask for the same end, or it would not be the same grant.
  const [firstSentAt] = useState(new Map<string, number>());
  if (!useMay("support")) return null;
  async function send({ what = "", amount, days, reason }: Fields, idempotencyKey: string): Promise<Outcome> {
    const startsAt = firstSentAt.get(idempotencyKey) ?? Date.now();
    firstSentAt.set(idempotencyKey, startsAt);
    const key = what.slice(what.indexOf(" ") + 1);
    const { grant } = await call("POST /v1/grants", {
      customerId,
      idempotencyKey,
      reason,
      ...(what.startsWith("plan ") ? { productKey: key } : { key }),
      ...(amount && { amount: Number(amount) }),
      ...(days && { expiresAt: isoFromMs(startsAt + Number(days) * DAY_MS) }),
    });
    return { tone: "good", text: `Granted ${grantText(grant)}.` };
  }
  return (
    <FormButton label="Grant" title={`Grant to ${customerId}`} verb="Grant it" send={send} isPrimary>
      <GrantFields entitlements={props.entitlements} />
    </FormButton>
  );
}

export function Revoke({ grant }: { grant: CustomerGrant }): VNode | null {
  if (!useMay("support")) return null;
  async function send({ reason }: Fields): Promise<Outcome> {
    await call("DELETE /v1/grants/:id", { id: grant.id, reason });
    return { tone: "good", text: "Revoked." };
  }
  return (
    <FormButton
      label="Revoke"
      title={`Revoke ${grantText(grant)}`}
      verb="Revoke it"
      send={send}
      isOff={grant.status !== "active"}
    >
      <p>This takes back what is unspent.</p>
      <Reason />
    </FormButton>
  );
}
