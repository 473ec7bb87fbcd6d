import type { KeyKind } from "./api-keys.ts";

export interface KeyView {
  id: string;
  kind: KeyKind;
  name: string;
  /** The key's last four characters. */
  hint: string;
  createdAt: string;
}
