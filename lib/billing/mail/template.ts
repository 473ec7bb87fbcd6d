// The template language: `{{name}}`, `{{#name}}if it is known{{/name}}` and `{{^name}}if it is not{{/name}}`.
import type { NoticeKind } from "../wire/wire.ts";

const COMMON = ["business", "name", "email", "customerId", "plan"] as const;

const PLACEHOLDERS = {
  dunning: [...COMMON, "amount", "invoiceUrl"],
  cancellation: COMMON,
  trial_ending: [...COMMON, "trialEnd"],
  receipt: [...COMMON, "amount", "invoiceUrl", "pdfUrl", "invoiceId"],
} as const satisfies Record<NoticeKind, readonly string[]>;

export type Placeholder = (typeof PLACEHOLDERS)[NoticeKind][number];
export type Values = Record<Placeholder, string | null>;

interface Piece {
  /** Empty for a value, and undefined for the template's own text. */
  sign?: string;
  text: string;
}

const TAG = /(\{\{[^{}]*\}\})/;

function piecesOf(template: string): Piece[] {
  return template.split(TAG).map((text, n) => {
    if (n % 2 === 0) return { text };
    const tag = text.slice(2, -2).trim();
    const sign = /^[#^/]/.exec(tag)?.[0] ?? "";
    return { sign, text: tag.slice(sign.length) };
  });
}

export function templateProblems(kind: NoticeKind, template: string): string[] {
  const known: readonly string[] = PLACEHOLDERS[kind];
  const problems = new Set<string>();
  const open: string[] = [];
  if (template.includes("{{{")) problems.add("has {{{, but values are always escaped: use two braces");
  for (const { sign, text } of piecesOf(template)) {
    if (sign === undefined) {
      if (text.includes("{{")) problems.add("has a {{ with no }}");
      continue;
    }
    if (!known.includes(text))
      problems.add(`${JSON.stringify(text)} is not one of its placeholders: ${known.join(", ")}`);
    if (sign === "#" || sign === "^") open.push(text);
    if (sign === "/" && open.pop() !== text) problems.add(`${JSON.stringify(`{{/${text}}}`)} closes nothing`);
  }
  for (const name of open) problems.add(`lacks ${JSON.stringify(`{{/${name}}}`)}`);
  return [...problems];
}

export interface Format {
  value(value: string, name: Placeholder): string;
  literal?(text: string): string;
}

/** One pass, so that a value which looks like a placeholder stays as it is. */
export function render(template: string, values: Values, { value: write, literal = String }: Format): string {
  const sections: boolean[] = [];
  let output = "";
  for (const { sign, text } of piecesOf(template)) {
    const isShown = sections.at(-1) ?? true;
    const value = sign === undefined ? null : values[text as Placeholder];
    if (sign === "/") sections.pop();
    else if (sign) sections.push(isShown && Boolean(value) === (sign === "#"));
    else if (isShown && sign === undefined) output += literal(text);
    else if (isShown && value) output += write(value, text as Placeholder);
  }
  return output;
}
