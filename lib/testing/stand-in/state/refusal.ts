interface Details {
  code?: string;
  param?: string;
  decline_code?: string;
  type?: "invalid_request_error" | "card_error" | "idempotency_error" | "api_error";
}

/** An error as Stripe answers it. */
export class Refusal extends Error {
  readonly status: number;
  readonly details: Details;

  constructor(status: number, message: string, details: Details = {}) {
    super(message);
    this.status = status;
    this.details = { type: status >= 500 ? "api_error" : "invalid_request_error", ...details };
  }
}

export const invalid = (message: string, details?: Details): Refusal => new Refusal(400, message, details);

export const missingParam = (param: string): Refusal =>
  invalid(`Missing required param: ${param}.`, { code: "parameter_missing", param });

/** An id in the path gives 404, and one in a parameter 400. */
export const noSuch = (kind: string, id: string, param?: string): Refusal =>
  new Refusal(param ? 400 : 404, `No such ${kind}: '${id}'`, { code: "resource_missing", param: param ?? "id" });
