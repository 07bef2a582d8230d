// Drives a gateway with the official TypeScript client, and prints the results.
// The argument is JSON: {modules, url, token} or {modules, command, args}, and calls.
import { pathToFileURL } from "node:url";

const { modules, url, token, command, args, calls } = JSON.parse(process.argv[2]);
const importSDK = (file) => import(pathToFileURL(`${modules}/@modelcontextprotocol/sdk/dist/esm/client/${file}.js`));

const requestInit = { headers: { Authorization: `Bearer ${token}` } };
const transport = url
  ? new (await importSDK("streamableHttp")).StreamableHTTPClientTransport(new URL(url), { requestInit })
  : new (await importSDK("stdio")).StdioClientTransport({ command, args, env: process.env, stderr: "ignore" });
const client = new (await importSDK("index")).Client({ name: "test", version: "1" });
await client.connect(transport);

const { tools } = await client.listTools();
const results = [];
for (const call of calls) {
  const { content, isError = false } = await client.callTool(call);
  results.push({ Text: content[0].text, Notes: content[1]?.text ?? "", IsError: isError });
}
console.log(JSON.stringify({ server: client.getServerVersion().name, tools: tools.length, results }));
await client.close();
