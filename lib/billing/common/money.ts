// Stripe's own decimals, which are not always those of the currency: ISK and UGX have none, yet come in hundredths.
const NO_DECIMALS = "bif clp djf gnf jpy kmf krw mga pyg rwf vnd vuv xaf xof xpf".split(" ");
const THREE_DECIMALS = "bhd jod kwd omr tnd".split(" ");

export function moneyText(amount: number, currency: string): string {
  const decimals = NO_DECIMALS.includes(currency) ? 0 : THREE_DECIMALS.includes(currency) ? 3 : 2;
  const figure = (amount / 10 ** decimals).toLocaleString("en-US", { minimumFractionDigits: decimals });
  return `${figure} ${currency.toUpperCase()}`;
}
