openapi: 3.1.0
info:
  title: Simulated ledger server
  version: "1"
  description: Settings of the simulated ledger's server.
servers:
  - url: http://127.0.0.1:4010
paths:
  /reserves:
    get:
      operationId: reserves
      summary: Get the minimum balance that an account must keep
      parameters:
        - {name: network, in: query, schema: {type: string, enum: [testnet, mainnet], default: testnet}}
      responses:
        "200":
          description: The reserves.
          content:
            application/json:
              schema:
                type: object
                required: [simulated, asset, base, owner]
                properties:
                  simulated: {type: boolean}
                  asset: {type: string}
                  base: {type: integer, description: What every account keeps.}
                  owner: {type: integer, description: What it keeps on top for each offer or deposit.}
