import type { KeyKind } from "./callers.ts";

export interface KeyView {
  id: string;
  kind: KeyKind;
  name: string;
  /** The key's last four characters. */
  hint: string;
  createdAt: string;
}
