import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parseConfig } from "../../lib/billing/config/parse.ts";
import { mailboxHeader, parseAddress, parseMailbox } from "../../lib/billing/mail/address.ts";
import { composeMail } from "../../lib/billing/mail/compose.ts";
import { DEFAULT_TEMPLATES } from "../../lib/billing/mail/default-templates.ts";
import { withMail } from "../support/reacting.ts";

const INVOICE = {
  stripeInvoiceId: "in_1",
  status: "paid",
  amountDue: 2900,
  amountPaid: 2900,
  currency: "usd",
  hostedInvoiceUrl: "https://invoice.stripe.com/i/a?b=1&c=2",
  pdfUrl: null,
};

function compose({ name = "Zoë", invoice = {}, ...facts } = {}, email = {}) {
  const catalogue = parseConfig(withMail(email));
  return composeMail(catalogue, catalogue.notices.email, {
    kind: "receipt",
    customerId: "org",
    recipient: { name, email: "zoe@example.com" },
    planKey: "pro",
    invoice: invoice && { ...INVOICE, ...invoice },
    isTest: false,
    ...facts,
  });
}

const receipt = (template) => ({ templates: { receipt: template } });

describe("the default mail", () => {
  it("is a receipt in text and in HTML", () => {
    const { subject, text, html } = compose();
    expect(subject).toBe("Your receipt from Acme");
    expect(text).toBe(
      "Hello Zoë,\n\nThank you. Your invoice of 29.00 USD for pro is paid.\n\n" +
        "Reference: in_1\nInvoice: https://invoice.stripe.com/i/a?b=1&c=2\n\nAcme",
    );
    expect(html).toContain(
      '<br>\nInvoice: <a href="https://invoice.stripe.com/i/a?b=1&#38;c=2">invoice.stripe.com</a></p>',
    );
  });

  it("reads well when little is known", () => {
    const facts = { kind: "dunning", name: null, planKey: "unknown", invoice: null };
    expect(compose(facts, { from: "billing@acme.example" }).text).toBe(
      "Hello,\n\nWe have not received the payment for your subscription.\n\n" +
        "To keep it, please check the payment method in your account.\n\nacme.example",
    );
  });

  it("is valid as an override", () => {
    expect(compose({}, { templates: DEFAULT_TEMPLATES })).toEqual(compose());
  });

  it("says when it comes from a test deployment", () => {
    expect(compose({ isTest: true }).subject).toBe("[Test] Your receipt from Acme");
  });
});

it.each([
  [{ currency: "jpy" }, "2,900 JPY"],
  [{ currency: "mga" }, "2,900 MGA"],
  [{ currency: "kwd" }, "2.900 KWD"],
  [{ currency: "isk" }, "29.00 ISK"],
  [{ currency: "ugx" }, "29.00 UGX"],
  [{ currency: "huf" }, "29.00 HUF"],
  [{ amountPaid: 0 }, "29.00 USD"],
  [{ status: "open", amountPaid: 1000 }, "19.00 USD"],
])("the amount of an invoice for 2900 with %j is %s", (invoice, expected) => {
  expect(compose({ invoice }, receipt({ text: "{{amount}}" })).text).toBe(expected);
});

describe("a customer's name", () => {
  const everywhere = receipt({ subject: "For {{name}}", text: "{{name}}", html: '<p title="{{name}}">{{name}}</p>' });

  it("is no markup, header or placeholder", () => {
    expect(compose({ name: '"><b>$& {{email}}\r\nBcc: =?utf-8?B?eA==?=' }, everywhere)).toMatchObject({
      to: "zoe@example.com",
      subject: 'For "><b>$& {{email}} Bcc: = ?utf-8?B?eA== ?=',
      text: '"><b>$& {{email}} Bcc: =?utf-8?B?eA==?=',
      html: expect.stringMatching(/^<p title="&#34;&#62;&#60;b&#62;\$&#38; \{\{email\}\} Bcc: [^<>"]*">[^<>"]*<\/p>$/),
    });
  });

  it("never changes the shape of the mail", () => {
    const unit = fc.oneof(fc.constantFrom(..."<>&\"'\r\n\u202e=?{}a"), fc.string({ unit: "binary", maxLength: 1 }));
    const tags = (html: string) => html.match(/<[^>]*>/g);
    const plain = compose();
    const check = (name: string) => {
      expect(tags(compose({ name }).html)).toEqual(tags(plain.html));
      expect(compose({ name }, everywhere).subject).not.toMatch(/[\p{Cc}\u202e]|=\?/u);
    };
    fc.assert(fc.property(fc.string({ unit }), check), { seed: 1 });
  });
});

it("a text override is the HTML too, and only https links are given", () => {
  const { html, subject } = compose(
    { invoice: { hostedInvoiceUrl: "javascript:alert(1)" } },
    receipt({ text: "A < B{{invoiceUrl}}\n\n{{#plan}}{{^pdfUrl}}{{ plan }}{{/pdfUrl}}{{/plan}}" }),
  );
  expect(html).toContain("<p>A &#60; B</p>\n<p>pro</p>");
  expect(subject).toBe("Your receipt from Acme");
});

it.each([
  [receipt({ subject: "{{nmae}}" }), 'templates.receipt.subject: "nmae" is not one of its placeholders: business, '],
  [{ templates: { cancellation: { text: "{{amount}}" } } }, 'templates.cancellation.text: "amount" is not one'],
  [receipt({ text: "{{constructor}}" }), '"constructor" is not one'],
  [receipt({ text: "{{#name}}x" }), 'lacks "{{/name}}"'],
  [receipt({ text: "x{{/name}}" }), '"{{/name}}" closes nothing'],
  [receipt({ text: "{{name}" }), "has a {{ with no }}"],
  [receipt({ text: "{{{name}}}" }), "always escaped"],
  [receipt({ subject: " " }), "subject: is empty"],
  [receipt({ html: "<p>Thanks</p>" }), "templates.receipt.text: is needed beside html"],
  [{ from: "Acme" }, "notices.email.from: expected billing@example.com or"],
  [{ replyTo: "a@acme.example, b@acme.example" }, "notices.email.replyTo: expected"],
])("the config refuses %j", (email, problem) => {
  expect(() => parseConfig(withMail(email))).toThrow(problem);
});

it.each([
  [" o'neil+a@Example.com ", "o'neil+a@example.com"],
  ["zoe@bücher.example", "zoe@xn--bcher-kva.example"],
  ["zoë@example.com", null],
  ["a@example.com, b@example.com", null],
  ["a@example.com\nBcc: b@example.com", null],
  ["A <a@example.com>", null],
  ["a@localhost", null],
])("the address %j is %j", (text, expected) => {
  expect(parseAddress(text)).toBe(expected);
});

it.each([
  ["b@acme.example", "b@acme.example"],
  ['Acme, "Inc" <b@acme.example>', '"Acme, \\"Inc\\"" <b@acme.example>'],
  ['"Acme" <b@acme.example>', '"Acme" <b@acme.example>'],
  ["Café <b@acme.example>", "=?UTF-8?B?Q2Fmw6k=?= <b@acme.example>"],
])("the sender %s is written as %s", (text, expected) => {
  expect(mailboxHeader(parseMailbox(text))).toBe(expected);
});
