// Loads a bundle and hands it one request, as Lambda does on a cold start. The last line that it prints is the result.
const [bundle = "", event = ""] = process.argv.slice(2);
// Every start sees the same time, and so makes the same calls.
const { now } = Date;
const clockBehindMs = now() - Number(process.env.START_CLOCK_AT);
Date.now = () => now() - clockBehindMs;
const startedAt = performance.now();
const { handler } = require(bundle);
const loadedAt = performance.now();
handler(JSON.parse(event)).then((/** @type {unknown} */ answer) => {
  const times = { bootMs: startedAt, loadMs: loadedAt - startedAt, requestMs: performance.now() - loadedAt };
  process.stdout.write(JSON.stringify({ answer, ...times }), () => process.exit());
});
