// The table as DynamoDB sees it. The names are short because they count toward every item's billed size.

export const ATTRIBUTES = {
  pk: "pk",
  sk: "sk",
  indexPk: "xp",
  indexSk: "xs",
  format: "f",
  version: "v",
  data: "d",
  count: "n",
  journalStart: "s",
  journalAdded: "a",
  /** Two lists, so that a condition can look for an id. */
  journalIds: "i",
  journalTexts: "j",
  expiresAt: "t",
} as const;

export const INDEX_NAME = "lists";
