import { isDeepStrictEqual } from "node:util";
import type { Form } from "./api/form.ts";
import { DAY } from "./state/fields.ts";
import { invalid } from "./state/refusal.ts";

export interface Answer {
  status: number;
  body: string;
}

interface Call {
  path: string;
  params: Form;
}

/** The first answer under each idempotency key, whatever its status. A key is forgotten after 24 hours. */
export class SavedAnswers {
  readonly #saved = new Map<string, { at: number; call: Call; answer: Answer }>();

  find(key: string, { path, params }: Call, now: number): Answer | undefined {
    if (key.length > 255) throw invalid("An idempotency key can have up to 255 characters.");
    const saved = this.#saved.get(key);
    if (!saved || now >= saved.at + DAY) return undefined;
    if (isDeepStrictEqual(saved.call, { path, params })) return saved.answer;
    throw invalid("Keys for idempotent requests can only be used with the parameters they were first used with.", {
      type: "idempotency_error",
    });
  }

  save(key: string, { path, params }: Call, now: number, answer: Answer): void {
    this.#saved.set(key, { at: now, call: { path, params }, answer });
  }
}
