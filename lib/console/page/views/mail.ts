import type { Mailbox } from "../../../billing/mail/address.ts";
import { MAIL_PATH, type ShownMail } from "../../protocol.ts";
import { type Child, h, withAttributes } from "../dom.ts";
import { badge, card, clockTime, customerLink, empty, muted, table } from "../parts.ts";
import { get } from "../session.ts";

const mailboxText = ({ name, address }: Mailbox): string => (name ? `${name} <${address}>` : address);

const COLUMNS: Record<string, (mail: ShownMail) => Child> = {
  Written: ({ at }) => clockTime(at),
  Customer: ({ customerId }) => customerLink(customerId),
  To: ({ to }) => to,
  From: ({ from, replyTo }) => [mailboxText(from), replyTo && muted(`, replies to ${mailboxText(replyTo)}`)],
};

const letter = (mail: ShownMail): Child =>
  card(
    h("span.line", h("bdi", mail.subject), badge(mail.kind)),
    withAttributes(h("a", "Open the HTML"), { href: MAIL_PATH + mail.id, target: "_blank" }),
    table([mail], COLUMNS, ""),
    h("pre.letter", mail.text),
  );

export async function mailView(): Promise<Child> {
  const { mail } = await get<{ mail: ShownMail[] }>("/mail");
  const note = "billhook dev sends no mail. What a deployment would have sent since this start is shown here.";
  return [card("Mail", null, empty(mail.length ? note : `${note} There is none yet.`)), mail.map(letter)];
}
