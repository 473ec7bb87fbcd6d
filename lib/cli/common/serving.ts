import { type Handler, type Server, serve } from "../../local/server.ts";

export const serveOnPort = (handle: Handler, port: number): Promise<Server> =>
  serve(handle, port).catch((cause) => {
    throw cause.code === "EADDRINUSE"
      ? new Error(`Port ${port} is in use. Choose another with --port.`, { cause })
      : cause;
  });
