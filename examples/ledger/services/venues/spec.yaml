openapi: 3.1.0
info:
  title: Simulated venues
  version: "1"
  description: Pools, order books, vaults and merchants on the simulated ledger.
servers:
  - url: http://127.0.0.1:4010
paths:
  /venues:
    get:
      operationId: list
      summary: List the venues with their assets and liquidity
      parameters:
        - {name: network, in: query, schema: {type: string, enum: [testnet, mainnet], default: testnet}}
        - {name: type, in: query, schema: {$ref: "#/components/schemas/Type"}}
      responses:
        "200":
          description: The venues.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [id, type, assets, liquidity]
                  properties:
                    id: {type: string}
                    type: {$ref: "#/components/schemas/Type"}
                    assets: {type: array, items: {type: string}}
                    liquidity: {type: object, additionalProperties: {type: integer}}
components:
  schemas:
    Type: {type: string, enum: [amm, orderbook, vault]}
