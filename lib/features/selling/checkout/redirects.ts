import type { Catalogue } from "../../../billing/catalogue/catalogue.ts";
import { invalid } from "../common/refusals.ts";

/** `urls` is by the name of the request's field. */
export function checkRedirects({ allowedRedirectHosts }: Catalogue, urls: Record<string, string>): void {
  for (const [field, url] of Object.entries(urls)) {
    const { hostname } = new URL(url);
    if (allowedRedirectHosts?.every((allowed) => allowed.toLowerCase() !== hostname)) {
      throw invalid(`${field} has a host that checkout.allowedRedirectHosts does not list`);
    }
  }
}
