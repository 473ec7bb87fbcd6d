// Loaded into a process that is being measured. It answers each message with what the process has used.
process.on("message", () => {
  const { user, system } = process.cpuUsage();
  globalThis.gc?.();
  const { heapUsed, external } = process.memoryUsage();
  process.send?.({ cpuMs: (user + system) / 1000, heldBytes: heapUsed + external });
});
process.channel?.unref();
