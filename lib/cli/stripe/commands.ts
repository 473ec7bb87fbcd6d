import type { Command } from "commander";

export function addStripeCommands(_program: Command): void {}
