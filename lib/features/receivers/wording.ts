// Words that attention, the CLI and the console share. It imports only types, so that a browser can load it.
import type { Count } from "../../engine/store/bounded.ts";
import type { ReceiverView } from "./views.ts";

export const countText = ({ count, capped }: Count): string => `${count.toLocaleString("en-US")}${capped ? "+" : ""}`;

export function stateText({ state, lastError, open, failed }: ReceiverView): string {
  const toReplay = `${countText(failed)} to replay`;
  switch (state) {
    case "healthy":
      return "Works";
    case "failing":
      return lastError ?? "Failing";
    case "recovered":
      return `Works again, ${toReplay}`;
    case "paused":
      return `Paused, ${countText(open)} waiting${failed.count ? ` and ${toReplay}` : ""}`;
    case "given_up":
      return `Given up after five days of failures${lastError ? ` (${lastError})` : ""}`;
  }
}
