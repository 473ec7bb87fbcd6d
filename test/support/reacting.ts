import { read, setUp } from "./billhook.ts";
import { config } from "./config.ts";

export const FROM = "Acme <billing@acme.example>";

export const withMail = (email = {}) => ({ ...config, notices: { email: { from: FROM, ...email } } });

export async function setUpReacting(options) {
  const system = await setUp(options);
  const { billhook } = system;
  return {
    ...system,
    attention: async () => (await read(billhook, "/v1/attention")).items.filter(({ kind }) => kind !== "no_app_id"),
    async deliveries(url: string) {
      const { endpoints } = await read(billhook, "/v1/webhook-endpoints");
      const { id } = endpoints.find((endpoint) => endpoint.url === url);
      return (await read(billhook, `/v1/deliveries?limit=100&endpointId=${id}`)).deliveries;
    },
    async post(path: string, body = {}) {
      const answer = await billhook.api("POST", path, body);
      await billhook.settle();
      return answer;
    },
  };
}

export function paidInvoice(s, cus, sub, fields = {}) {
  const invoice = s.invoice(cus, sub, fields);
  s.finalize(invoice);
  s.pay(invoice);
  return invoice;
}

export function fallBehind(s, cus, sub, wait = () => 60) {
  s.wait(wait());
  const invoice = s.invoice(cus, sub);
  s.finalize(invoice);
  s.failPayment(invoice);
  s.update(sub, { status: "past_due" });
  s.wait(wait());
  return invoice;
}
