// Checks the construct's props, and gives the settings that its functions run with.

import { Token } from "aws-cdk-lib";
import type { ShippedSettings } from "../aws/environment.ts";
import type { Catalogue } from "../billing/catalogue/catalogue.ts";
import { configFor } from "../billing/catalogue/define.ts";
import { ConfigError, parseConfig } from "../billing/config/parse.ts";
import { loadConfig } from "../local/load-config.ts";
import { addressProblem } from "../pipeline/delivery/address-guard.ts";
import { destinationProblems, destinationsOf } from "./destinations.ts";
import { domainProblems } from "./domain.ts";
import type { BillhookProps } from "./props.ts";

function propProblems({ mode, table, alarmEmail, domain, throttle }: BillhookProps): (string | false | undefined)[] {
  return [
    mode !== "test" && mode !== "live" && `mode must be "test" or "live", not ${JSON.stringify(mode)}`,
    table && !table.tableStreamArn && "table needs its tableStreamArn, of a stream with the view type NEW_IMAGE",
    alarmEmail !== undefined &&
      !Token.isUnresolved(alarmEmail) &&
      !/^[^\s@]+@[^\s@]+$/.test(alarmEmail) &&
      `alarmEmail must be one email address, not ${JSON.stringify(alarmEmail)}`,
    ...(domain ? domainProblems(domain) : []),
    throttle &&
      !(throttle.rateLimit > 0 && throttle.burstLimit > 0) &&
      "throttle needs a rateLimit and a burstLimit above 0, or every request is refused",
  ];
}

function catalogueOf({ mode, config: source }: BillhookProps): Catalogue {
  if (source === undefined || typeof source === "string") return loadConfig(source, mode);
  const config = configFor(source, mode);
  if (Token.isUnresolved(JSON.stringify(config))) {
    throw new ConfigError(
      "The billing config is packed at synth, so it cannot hold a value that only a deploy resolves.",
    );
  }
  return parseConfig(config);
}

export function settingsOf(props: BillhookProps): ShippedSettings {
  const { mode } = props;
  const catalogue = catalogueOf(props);
  const receiverProblems = catalogue.receivers.map(({ key, url }) => {
    const problem = addressProblem(url, false);
    return problem && `the URL of the receiver ${JSON.stringify(key)} in webhooks.forwarding ${problem}`;
  });
  const problems = [...propProblems(props), ...receiverProblems, ...destinationProblems(props, catalogue)].filter(
    Boolean,
  );
  if (problems.length) throw new ConfigError(["billhook cannot be deployed:", ...problems].join("\n  "));
  return { mode, catalogue, destinations: destinationsOf(props, catalogue) };
}
