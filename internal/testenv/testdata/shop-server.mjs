// Serves shop.graphql with graphql-yoga. Usage: node server.mjs NODE_MODULES PORT
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";

const [modulesDirectory, port] = process.argv.slice(2);
const require = createRequire(join(modulesDirectory, "index.js"));
const { createSchema, createYoga } = require("graphql-yoga");
const { GraphQLError, NoSchemaIntrospectionCustomRule } = require("graphql");

const customer = { __typename: "Customer", id: "c1", name: "Acme", email: "orders@acme.example" };
const product = { __typename: "Product", id: "p1", name: "Lamp" };
const orders = [];
const addOrder = (lines) => {
  const number = orders.length + 1;
  orders.push({ __typename: "Order", id: String(number), total: 10 * number, status: "OPEN", customer, lines });
  return orders.at(-1);
};
for (let quantity = 1; quantity <= 5; quantity++) addOrder([{ sku: "lamp", quantity }, { sku: "bulb", quantity }]);
const findOrder = (id) => orders.find((order) => order.id === id);

const schema = createSchema({
  typeDefs: readFileSync(new URL("shop.graphql", import.meta.url), "utf8"),
  resolvers: {
    Query: {
      order: (_, { id }) => findOrder(id),
      orders(_, { first, after, statuses }) {
        const matches = orders.filter((order) => statuses?.includes(order.status) ?? true);
        const start = matches.findIndex((order) => order.id === after) + 1;
        const nodes = matches.slice(start, start + first);
        return {
          totalCount: matches.length,
          nodes,
          edges: nodes.map((node) => ({ cursor: node.id, node })),
          pageInfo: { hasNextPage: start + first < matches.length, endCursor: nodes.at(-1)?.id },
        };
      },
      customer: (_, { by }) => (by.id === customer.id || by.email === customer.email ? customer : null),
      node: (_, { id }) => [customer, product, ...orders].find((node) => node.id === id),
      search: (_, { text }) => [customer, product].filter(({ name }) => name.includes(text)),
      authorization: (_, __, { request }) => request.headers.get("authorization"),
      root: () => ({}),
    },
    Mutation: {
      createOrder: (_, { input }) => addOrder(input.lines),
      cancelOrder: (_, { id }) => findOrder(id) && Object.assign(findOrder(id), { status: "CANCELED" }),
    },
    Order: {
      lines: (order, { first }) => order.lines.slice(0, first ?? undefined),
      convertedTotal: (order) => 2 * order.total,
      invoice() {
        throw new GraphQLError("The invoice is not ready", { extensions: { code: "NOT_READY" } });
      },
    },
  },
});

const options = { schema, logging: false, maskedErrors: false };
const openServer = createYoga(options);
const restrictedServer = createYoga({
  ...options,
  graphqlEndpoint: "/no-introspection",
  plugins: [{ onValidate: ({ addValidationRule }) => addValidationRule(NoSchemaIntrospectionCustomRule) }],
});
createServer((request, response) =>
  (request.url === "/no-introspection" ? restrictedServer : openServer)(request, response),
).listen(Number(port), "127.0.0.1");
