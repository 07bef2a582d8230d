// An OpenID provider without client registration, on a loopback port that it prints.
// Its arguments are the node_modules directory and the redirect URI. DELETE /users/NAME removes a user.
import { createServer } from "node:http";
import { pathToFileURL } from "node:url";

const { default: Provider } = await import(pathToFileURL(`${process.argv[2]}/oidc-provider/lib/index.js`));

const groupsByUser = new Map([["engineer", ["eng"]], ["seller", ["sales"]], ["admin", ["platform"]]]);

const server = createServer();
server.listen(0, "127.0.0.1", () => {
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const handleRequest = new Provider(issuer, {
    clients: [{
      client_id: "harbor",
      client_secret: "s+cret/=",
      grant_types: ["authorization_code", "refresh_token"],
      redirect_uris: [process.argv[3]],
    }],
    claims: { email: ["email", "email_verified"], groups: ["groups"] },
    rotateRefreshToken: true,
    findAccount: (_, sub) => groupsByUser.has(sub) ? {
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true, groups: groupsByUser.get(sub) }),
    } : undefined,
  }).callback();
  server.on("request", (request, response) => {
    if (request.method !== "DELETE") return handleRequest(request, response);
    groupsByUser.delete(request.url.split("/").at(-1));
    response.end();
  });
  console.log(issuer);
});
