import type { NoticeKind } from "../wire/wire.ts";

const letter = (...paragraphs: string[]): string =>
  ["Hello{{#name}} {{name}}{{/name}},", ...paragraphs, "{{business}}"].join("\n\n");

const SUBSCRIPTION = "{{#plan}}{{plan}} {{/plan}}subscription";

export const DEFAULT_TEMPLATES: Record<NoticeKind, { subject: string; text: string }> = {
  dunning: {
    subject: "Your payment to {{business}} is overdue",
    text: letter(
      `We have not received the payment{{#amount}} of {{amount}}{{/amount}} for your ${SUBSCRIPTION}.`,
      "{{#invoiceUrl}}To keep it, please pay the invoice: {{invoiceUrl}}{{/invoiceUrl}}" +
        "{{^invoiceUrl}}To keep it, please check the payment method in your account.{{/invoiceUrl}}",
    ),
  },
  cancellation: {
    subject: "Your subscription to {{business}} has ended",
    text: letter(`Your ${SUBSCRIPTION} has ended and will not renew. Thank you for having been with us.`),
  },
  trial_ending: {
    subject: "Your trial of {{business}} ends soon",
    text: letter(
      `The trial of your ${SUBSCRIPTION} ends{{#trialEnd}} on {{trialEnd}}{{/trialEnd}}{{^trialEnd}} soon{{/trialEnd}}.`,
      "Please check your plan and your payment method before then.",
    ),
  },
  receipt: {
    subject: "Your receipt from {{business}}",
    text: letter(
      `Thank you. Your invoice of {{amount}}{{#plan}} for {{plan}}{{/plan}} is paid.`,
      "Reference: {{invoiceId}}{{#invoiceUrl}}\nInvoice: {{invoiceUrl}}{{/invoiceUrl}}{{#pdfUrl}}\nPDF: {{pdfUrl}}{{/pdfUrl}}",
    ),
  },
};
