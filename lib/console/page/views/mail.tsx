import type { VNode } from "preact";
import type { Mailbox } from "../../../billing/mail/address.ts";
import { MAIL_PATH, type ShownMail } from "../../protocol.ts";
import { Card, Empty, Facts, Loaded } from "../parts/layout.tsx";
import { FilterChoices } from "../parts/lists.tsx";
import { Badge, CustomerLink, Time } from "../parts/text.tsx";
import { usePath } from "../state/resources.ts";
import { type Query, replaceQuery, useTitle } from "../state/route.ts";

const mailboxText = ({ name, address }: Mailbox): string => (name ? `${name} <${address}>` : address);

function Letter({ id, subject, kind, at, customerId, to, from, replyTo, text }: ShownMail): VNode {
  const facts = {
    To: to,
    Customer: <CustomerLink id={customerId} />,
    From: mailboxText(from),
    "Replies to": replyTo && mailboxText(replyTo),
    Written: <Time at={at} />,
  };
  const html = (
    <a href={MAIL_PATH + id} target="_blank" rel="noreferrer">
      Open the HTML
    </a>
  );
  return (
    <Card
      title={
        <span class="line">
          <bdi>{subject}</bdi>
          <Badge word={kind} />
        </span>
      }
      aside={html}
    >
      <Facts of={facts} />
      <pre class="letter">{text}</pre>
    </Card>
  );
}

function matches({ kind, q = "" }: Query, mail: ShownMail): boolean {
  const hasText = [mail.to, mail.customerId, mail.subject].some((text) =>
    text.toLowerCase().includes(q.trim().toLowerCase()),
  );
  return hasText && (!kind || mail.kind === kind);
}

export function Mail(query: Query): VNode {
  useTitle("Mail");
  const outbox = usePath<{ mail: ShownMail[] }>("/mail");
  const all = outbox.data?.mail ?? [];
  const chosen = all.filter((mail) => matches(query, mail));
  const filters = (
    <div class="buttons">
      <input
        aria-label="Filter the mail"
        placeholder="Recipient, customer or subject"
        value={query.q ?? ""}
        onInput={({ currentTarget }) => replaceQuery({ ...query, q: currentTarget.value })}
      />
      <FilterChoices name="kind" values={[...new Set(all.map(({ kind }) => kind))].sort()} />
    </div>
  );
  return (
    <>
      <Card title="Mail" aside={filters}>
        <Loaded from={outbox}>
          {() => (
            <Empty>
              billhook dev sends no mail. This is what a deployment would have sent since this start: {chosen.length} of{" "}
              {all.length} shown.
            </Empty>
          )}
        </Loaded>
      </Card>
      {chosen.map((mail) => (
        <Letter key={mail.id} {...mail} />
      ))}
    </>
  );
}
