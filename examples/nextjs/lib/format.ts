/** Stripe's amounts are in the currency's smallest unit. */
export function formatMoney(amount: number, currency: string): string {
  const format = new Intl.NumberFormat("en", { style: "currency", currency });
  const { maximumFractionDigits = 2 } = format.resolvedOptions();
  return format.format(amount / 10 ** maximumFractionDigits);
}

export const formatDay = (time: string): string =>
  new Date(time).toLocaleDateString("en", { dateStyle: "medium", timeZone: "UTC" });
