openapi: 3.1.0
info:
  title: Simulated transactions
  version: "1"
  description: Build, simulate and execute transactions on the simulated ledger.
servers:
  - url: http://127.0.0.1:4010
paths:
  /build/payment:
    get:
      operationId: payment
      summary: Build a payment to an account or a merchant
      parameters:
        - $ref: "#/components/parameters/network"
        - $ref: "#/components/parameters/account"
        - {name: destination, in: query, required: true, schema: {type: string, example: risk-oracle}}
        - $ref: "#/components/parameters/asset"
        - $ref: "#/components/parameters/amount"
      responses:
        "200": {$ref: "#/components/responses/Plan"}
  /build/swap:
    get:
      operationId: swap
      summary: Build a swap of one asset for another in an AMM pool
      parameters:
        - $ref: "#/components/parameters/network"
        - $ref: "#/components/parameters/account"
        - {name: venue, in: query, required: true, schema: {type: string, example: pool-coin-usd}}
        - $ref: "#/components/parameters/asset"
        - $ref: "#/components/parameters/amount"
        - {name: minOut, in: query, description: The least to accept in return., schema: {type: integer}}
      responses:
        "200": {$ref: "#/components/responses/Plan"}
  /build/offer:
    get:
      operationId: offer
      summary: Build a limit offer on an order book
      parameters:
        - $ref: "#/components/parameters/network"
        - $ref: "#/components/parameters/account"
        - {name: venue, in: query, required: true, schema: {type: string, example: book-coin-usd}}
        - $ref: "#/components/parameters/asset"
        - $ref: "#/components/parameters/amount"
        - {name: minOut, in: query, required: true, description: What is asked in return., schema: {type: integer, example: 10}}
      responses:
        "200": {$ref: "#/components/responses/Plan"}
  /build/ammDeposit:
    get:
      operationId: ammDeposit
      summary: Build a deposit of liquidity into an AMM pool
      parameters:
        - $ref: "#/components/parameters/network"
        - $ref: "#/components/parameters/account"
        - {name: venue, in: query, required: true, schema: {type: string, example: pool-coin-usd}}
        - $ref: "#/components/parameters/asset"
        - $ref: "#/components/parameters/amount"
      responses:
        "200": {$ref: "#/components/responses/Plan"}
  /build/vaultDeposit:
    get:
      operationId: vaultDeposit
      summary: Build a deposit into a vault
      parameters:
        - $ref: "#/components/parameters/network"
        - $ref: "#/components/parameters/account"
        - {name: venue, in: query, required: true, schema: {type: string, example: vault-coin}}
        - $ref: "#/components/parameters/asset"
        - $ref: "#/components/parameters/amount"
      responses:
        "200": {$ref: "#/components/responses/Plan"}
  /execute:
    post:
      operationId: execute
      summary: Execute a transaction that a builder returned
      description: >-
        Amounts up to 100 go through, a person must approve larger ones, and
        amounts over 1000 and anything on mainnet are blocked.
      parameters:
        - $ref: "#/components/parameters/network"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [tx]
              properties:
                tx: {$ref: "#/components/schemas/Transaction"}
      responses:
        "200":
          description: The transaction was applied.
          content:
            application/json:
              schema:
                type: object
                required: [simulated, id, engine_result, changes]
                properties:
                  simulated: {type: boolean}
                  id: {type: string}
                  engine_result: {type: string}
                  changes: {$ref: "#/components/schemas/Changes"}
        "422":
          description: A check failed, and nothing changed. The body has engine_result and preflight.
components:
  parameters:
    network: {name: network, in: query, schema: {type: string, enum: [testnet, mainnet], default: testnet}}
    account: {name: account, in: query, required: true, schema: {type: string, example: treasury}}
    asset: {name: asset, in: query, required: true, description: The asset to spend., schema: {type: string, example: COIN}}
    amount: {name: amount, in: query, required: true, description: Whole units to spend., schema: {type: integer, minimum: 1, example: 10}}
  responses:
    Plan:
      description: The transaction, and what it would do now. Nothing has changed.
      content:
        application/json:
          schema:
            type: object
            required: [tx, simulate, preflight]
            properties:
              tx: {$ref: "#/components/schemas/Transaction"}
              simulate:
                type: object
                required: [engine_result, changes]
                properties:
                  engine_result: {type: string, description: "tesSUCCESS, or the code of the first failed check."}
                  changes: {$ref: "#/components/schemas/Changes"}
              preflight:
                type: array
                items:
                  type: object
                  required: [check, pass]
                  properties:
                    check: {type: string}
                    pass: {type: boolean}
                    detail: {type: string}
  schemas:
    Changes:
      description: The change to each of the account's balances, the fee included.
      type: object
      additionalProperties: {type: integer}
    Transaction:
      type: object
      required: [type, account, sequence, asset, amount]
      properties:
        type: {type: string, enum: [payment, swap, offer, ammDeposit, vaultDeposit]}
        account: {type: string}
        sequence: {type: integer}
        asset: {type: string}
        amount: {type: integer}
        venue: {type: string}
        destination: {type: string}
        minOut: {type: integer}
