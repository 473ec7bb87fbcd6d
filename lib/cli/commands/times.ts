// Times as a command line gives them.

import { type Command, InvalidArgumentError } from "commander";
import { DAY_MS, HOUR_MS, isoFromMs, MINUTE_MS } from "../../billing/common/time.ts";

export interface PeriodOptions {
  since?: string;
  until?: string;
}

const UNIT_MS = { m: MINUTE_MS, h: HOUR_MS, d: DAY_MS };

/** Reads a span such as `12h`. */
function spanMs(text: string): number | undefined {
  const [, amount, unit] = /^(\d{1,4})([mhd])$/.exec(text) ?? [];
  return unit === undefined ? undefined : Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS];
}

/** Fills in what a date or a time leaves out. */
function fullTime(text: string): string | undefined {
  const [, day, minute = "T00:00", second = ":00", zone = "Z"] =
    /^(\d{4}-\d\d-\d\d)(?:(T\d\d:\d\d)(:\d\d(?:\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?$/.exec(text) ?? [];
  return day && day + minute + second + zone;
}

/** A span counts back from now. */
export function parseTime(text: string): string {
  const age = spanMs(text);
  const time = age === undefined ? fullTime(text) : isoFromMs(Date.now() - age);
  if (time) return time;
  throw new InvalidArgumentError("Give an age such as 30m, 12h or 3d, or a UTC time such as 2026-01-31T09:00.");
}

/** A span counts on from now. */
export function parseExpiry(text: string): string {
  const span = spanMs(text);
  const time = span === undefined ? fullTime(text) : isoFromMs(Date.now() + span);
  if (time) return time;
  throw new InvalidArgumentError("Give a span such as 12h or 30d, or a UTC time such as 2027-01-31T09:00.");
}

export const withPeriodOptions = (command: Command): Command =>
  command
    .option("--since <time>", "only events from then on: an age such as 12h, or a UTC time", parseTime)
    .option("--until <time>", "only events up to then", parseTime);
