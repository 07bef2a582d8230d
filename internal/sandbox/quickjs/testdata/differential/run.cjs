// Reads a JSON array of scripts on stdin, and writes a JSON array of their described results.
const { readFileSync } = require("node:fs");

const describeResult = (0, eval)(readFileSync(`${__dirname}/describe.js`, "utf8"));
const AsyncFunction = (async () => {}).constructor;

(async () => {
  const results = [];
  for (const script of JSON.parse(readFileSync(0, "utf8"))) results.push(await describeResult(AsyncFunction(script)));
  process.stdout.write(JSON.stringify(results));
})();
