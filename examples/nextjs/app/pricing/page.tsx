import { GuapocadoError, type Plan, type ProductKey } from "billhook/sdk";
import { redirect } from "next/navigation";
import { connection } from "next/server";
import type { ReactNode } from "react";
import { billingFor, type Config } from "@/lib/billing";
import { formatMoney } from "@/lib/format";
import { requireAccount } from "@/lib/session";
import { setting } from "@/lib/setting";

async function buy(form: FormData): Promise<void> {
  "use server";
  const account = await requireAccount();
  const { url } = await billingFor(account.id)
    .checkout.create({
      productKey: form.get("productKey") as ProductKey<Config>,
      successUrl: `${setting("APP_URL")}/billing`,
      cancelUrl: `${setting("APP_URL")}/pricing`,
    })
    .catch((error) => {
      const hasPlanAlready = error instanceof GuapocadoError && error.status === 409;
      if (hasPlanAlready) return { url: "/billing" };
      throw error;
    });
  redirect(url);
}

function PlanCard({ plan }: { plan: Plan }): ReactNode {
  const { description, trialDays, pricing: { amount, currency, frequency } = {} } = plan.config;
  return (
    <section>
      <h2>{plan.name}</h2>
      <p>{description}</p>
      {amount !== undefined && currency && (
        <form action={buy}>
          <p>
            {formatMoney(amount, currency)} {frequency ? `a ${frequency}` : "once"}
            {trialDays ? `, after a first trial of ${trialDays} days` : ""}
          </p>
          <button type="submit" name="productKey" value={plan.key}>
            Get {plan.name}
          </button>
        </form>
      )}
    </section>
  );
}

export default async function Pricing(): Promise<ReactNode> {
  // Otherwise Next would render this page during the build, and call billhook from there.
  await connection();
  const plans = await billingFor().plans.list();
  return (
    <>
      <h1>Pricing</h1>
      <div className="plans">
        {plans.map((plan) => (
          <PlanCard key={plan.key} plan={plan} />
        ))}
      </div>
    </>
  );
}
