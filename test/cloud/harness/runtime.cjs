// Lambda's runtime for one function. Each execution environment is its own load of the bundle, which serves one
// invocation at a time. They share this process only because dozens of processes would swamp a small machine.
const { AsyncLocalStorage } = require("node:async_hooks");
const http = require("node:http");
const { join } = require("node:path");

const [invocationHeader] = process.argv.slice(2);
const [moduleName, exportName] = process.env._HANDLER.split(".");
const file = join(process.env.LAMBDA_TASK_ROOT, `${moduleName}.cjs`);
const current = new AsyncLocalStorage();
const idle = [];

for (const stream of [process.stdout, process.stderr]) {
  stream.write = (text) => process.send({ log: String(text), id: current.getStore() });
}

const { request } = http;
http.request = (options, ...rest) => {
  const headers = { ...options.headers, [invocationHeader]: current.getStore() ?? "" };
  return request({ ...options, headers }, ...rest);
};

function load() {
  delete require.cache[require.resolve(file)];
  return require(file)[exportName];
}

async function invoke({ id, event, deadline }) {
  const report = { id };
  let startedAt = performance.now();
  let handler = idle.pop();
  try {
    if (!handler) {
      handler = load();
      report.initMs = performance.now() - startedAt;
      startedAt = performance.now();
    }
    report.result = await handler(event, { awsRequestId: id, getRemainingTimeInMillis: () => deadline - Date.now() });
  } catch (error) {
    report.error = error?.stack ?? String(error);
  }
  if (handler) idle.push(handler);
  process.send({ ...report, durationMs: performance.now() - startedAt });
}

process.on("message", (invocation) => current.run(invocation.id, invoke, invocation));
process.on("disconnect", () => process.exit());
