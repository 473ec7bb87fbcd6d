/** Nothing was written: a condition did not hold, or a transaction met another. For a lone write it is always the former. */
export class ConflictError extends Error {
  override name = "ConflictError";
}

/** A service could not be reached, or was too busy. A write may or may not have landed. */
export class UnavailableError extends Error {
  override name = "UnavailableError";
}

/** A write is past one of the store's limits, so repeating it cannot help. */
export class LimitError extends Error {
  override name = "LimitError";
}

/** A service refused a call as malformed, so nothing was done and repeating it cannot help. */
export class InvalidCallError extends Error {
  override name = "InvalidCallError";
}
