// What the console's page and its server agree on.

export const CONSOLE_PATH = "/console/";
export const API_PATH = `${CONSOLE_PATH}api`;
export const TOKEN_HEADER = "x-billhook-console";

export interface About {
  /** The stack's name, or the API's address. */
  deployment: string;
  mode: "test" | "live";
}
