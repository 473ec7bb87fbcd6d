import { once } from "node:events";
import { createServer, type Server } from "node:net";

/** These and their locks lie below the ports that the system hands out by itself. */
const FIRST_PORT = 21_000;
const PORTS = 2000;

async function listenOn(port: number): Promise<Server | null> {
  const server = createServer().listen(port, "127.0.0.1").unref();
  return once(server, "listening").then(
    () => server,
    () => null,
  );
}

/**
 * A port for a program that has to be told its port. No parallel test can take it first, since this process listens on
 * a second port, as a lock, until it ends.
 */
export async function reservePort(): Promise<number> {
  for (let port = FIRST_PORT; port < FIRST_PORT + PORTS; port++) {
    const lock = await listenOn(port + PORTS);
    const probe = lock && (await listenOn(port));
    if (!probe) continue;
    await once(probe.close(), "close");
    return port;
  }
  throw new Error(`None of the ${PORTS} ports from ${FIRST_PORT} is free`);
}
