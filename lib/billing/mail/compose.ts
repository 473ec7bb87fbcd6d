// Writes the mail for a notice. Whatever a customer typed stays text in each part of it.
import { type Catalogue, findProduct } from "../catalogue/catalogue.ts";
import type { MailSettings } from "../catalogue/config.ts";
import { moneyText } from "../common/money.ts";
import type { InvoiceSnapshot, NoticeKind } from "../wire/wire.ts";
import { type Mailbox, parseMailbox } from "./address.ts";
import { DEFAULT_TEMPLATES } from "./default-templates.ts";
import type { Recipient } from "./recipient.ts";
import { type Format, render, type Values } from "./template.ts";

export interface Mail {
  kind: NoticeKind;
  customerId: string;
  from: Mailbox;
  replyTo: Mailbox | null;
  /** A bare address, so that no customer's text reaches an address header. */
  to: string;
  subject: string;
  text: string;
  html: string;
}

export interface MailFacts {
  kind: NoticeKind;
  customerId: string;
  recipient: Recipient;
  planKey: string | null;
  /** The invoice that was paid, or the one that is overdue. */
  invoice: InvoiceSnapshot | null;
  trialEnd?: string | null | undefined;
  isTest: boolean;
}

const MAX_NAME_LENGTH = 100;
const BODY_STYLE = "max-width:36em;margin:2em auto;padding:0 1em;font:16px/1.5 system-ui,sans-serif";

const oneLine = (text: string): string =>
  text.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}\p{Surrogate}]+/gu, " ").trim();

const escapeHtml = (text: string): string => text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);

const httpsUrl = (text: string | null | undefined): string | null => {
  const url = text ? URL.parse(text) : null;
  return url?.protocol === "https:" ? url.href : null;
};

const TEXT: Format = { value: oneLine };
const HTML: Format = { value: (value) => escapeHtml(oneLine(value)) };
const TEXT_AS_HTML: Format = {
  literal: escapeHtml,
  value: (value, name) =>
    name.endsWith("Url")
      ? `<a href="${escapeHtml(value)}">${escapeHtml(new URL(value).host)}</a>`
      : HTML.value(value, name),
};

function pageOf(escapedText: string): string {
  const paragraphs = escapedText.split(/\n{2,}/).map((lines) => `<p>${lines.replaceAll("\n", "<br>\n")}</p>`);
  const head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">';
  return `<!doctype html>\n<html><head>${head}</head><body><div style="${BODY_STYLE}">\n${paragraphs.join("\n")}\n</div></body></html>`;
}

const dateText = (time: string): string =>
  `${new Date(time).toLocaleDateString("en-US", { dateStyle: "long", timeZone: "UTC" })} (UTC)`;

function valuesOf(catalogue: Catalogue, from: Mailbox, facts: MailFacts): Values {
  const { customerId, recipient, planKey, invoice, trialEnd } = facts;
  const product = findProduct(catalogue, planKey);
  return {
    business: from.name ?? from.address.slice(from.address.indexOf("@") + 1),
    name: [...oneLine(recipient.name ?? "")].slice(0, MAX_NAME_LENGTH).join(""),
    email: recipient.email,
    customerId,
    plan: product ? (product.name ?? product.key) : null,
    amount: invoice && moneyText(amountOf(invoice), invoice.currency),
    invoiceUrl: httpsUrl(invoice?.hostedInvoiceUrl),
    pdfUrl: httpsUrl(invoice?.pdfUrl),
    trialEnd: trialEnd ? dateText(trialEnd) : null,
    invoiceId: invoice?.stripeInvoiceId ?? null,
  };
}

/** An invoice that was paid outside Stripe has no amount paid. */
const amountOf = ({ status, amountDue, amountPaid }: InvoiceSnapshot): number =>
  status === "open" ? amountDue - amountPaid : Math.max(amountDue, amountPaid);

export function composeMail(catalogue: Catalogue, settings: MailSettings, facts: MailFacts): Mail {
  const { kind, customerId, recipient, isTest } = facts;
  const from = parseMailbox(settings.from) as Mailbox;
  const defaults = DEFAULT_TEMPLATES[kind];
  const { subject = defaults.subject, text = defaults.text, html } = settings.templates?.[kind] ?? {};
  const values = valuesOf(catalogue, from, facts);
  return {
    kind,
    customerId,
    from,
    replyTo: settings.replyTo ? parseMailbox(settings.replyTo) : null,
    to: recipient.email,
    // A mail reader would decode whatever follows "=?".
    subject: (isTest ? "[Test] " : "") + oneLine(render(subject, values, TEXT)).replaceAll("=?", "= ?"),
    text: render(text, values, TEXT),
    html: html === undefined ? pageOf(render(text, values, TEXT_AS_HTML)) : render(html, values, HTML),
  };
}
