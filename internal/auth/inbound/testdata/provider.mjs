// An OpenID provider on a loopback port, which it prints. POST /rotate gives it a new key.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { pathToFileURL } from "node:url";

const { default: Provider } = await import(pathToFileURL(`${process.argv[2]}/oidc-provider/lib/index.js`));

let issuer, handle;
function rotate() {
  const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
  handle = new Provider(issuer, {
    jwks: { keys: [{ ...key, kid: randomUUID() }] },
    scopes: ["read", "write"],
    clients: [{ client_id: "agent", client_secret: "s+cret/=", grant_types: ["client_credentials"], redirect_uris: [], response_types: [] }],
    ttl: { ClientCredentials: (ctx, token) => (token.scope === "write" ? 1 : 600) },
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      introspection: { enabled: true, allowedPolicy: () => true },
      revocation: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: (ctx, audience) => ({ audience, scope: "read write", accessTokenFormat: audience.includes("opaque") ? "opaque" : "jwt" }),
      },
    },
  }).callback();
}

const server = createServer((req, res) => (req.url === "/rotate" ? (rotate(), res.end("{}")) : handle(req, res)));
server.listen(0, "127.0.0.1", () => {
  issuer = `http://127.0.0.1:${server.address().port}`;
  rotate();
  console.log(issuer);
});
