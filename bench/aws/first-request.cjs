// Loads a bundle and hands it one request, as Lambda does on a cold start. The last line that it prints is the result.
const [bundle = "", event = ""] = process.argv.slice(2);
const startedAt = performance.now();
const { handler } = require(bundle);
const loadedAt = performance.now();
handler(JSON.parse(event)).then((/** @type {unknown} */ answer) => {
  const times = { bootMs: startedAt, loadMs: loadedAt - startedAt, requestMs: performance.now() - loadedAt };
  process.stdout.write(JSON.stringify({ answer, ...times }), () => process.exit());
});
