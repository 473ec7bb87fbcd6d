// Loaded into a process that is being measured. It answers each message with the reading that the message names.

export const READINGS = {
  /** Of all its threads. @type {() => number} */
  cpuMs() {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1000;
  },
  /** The heap and buffers that survive a full collection. @type {() => number} */
  heldBytes() {
    globalThis.gc?.();
    // `external` still counts the buffers that a collection has freed, until the next one.
    globalThis.gc?.();
    const { heapUsed, external } = process.memoryUsage();
    return heapUsed + external;
  },
};

process.on("message", (/** @type {keyof typeof READINGS} */ name) => process.send?.(READINGS[name]()));
process.on("disconnect", () => process.exit());
process.channel?.unref();
