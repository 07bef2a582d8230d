openapi: 3.1.0
info:
  title: Simulated ledger
  version: "1"
  description: Fees and accounts on a simulated ledger.
servers:
  - url: http://127.0.0.1:4010
paths:
  /fee:
    get:
      operationId: fee
      summary: Get the fee for one transaction
      parameters:
        - $ref: "#/components/parameters/network"
      responses:
        "200":
          description: The fee, and the number of the latest ledger.
          content:
            application/json:
              schema:
                type: object
                required: [simulated, asset, fee, ledger_index]
                properties:
                  simulated: {type: boolean}
                  asset: {type: string}
                  fee: {type: integer}
                  ledger_index: {type: integer}
  /accounts:
    get:
      operationId: account/list
      summary: List the ids of all accounts
      parameters:
        - $ref: "#/components/parameters/network"
      responses:
        "200":
          description: The ids.
          content:
            application/json:
              schema: {type: array, items: {type: string}}
  /accounts/{account}:
    parameters:
      - $ref: "#/components/parameters/account"
      - $ref: "#/components/parameters/network"
    get:
      operationId: account/info
      summary: Get an account's balances, offers and deposits
      responses:
        "200": {$ref: "#/components/responses/Account"}
  /accounts/{account}/link:
    parameters:
      - $ref: "#/components/parameters/account"
      - $ref: "#/components/parameters/network"
    put:
      operationId: account/link
      summary: Link an account, so that transactions can spend from it
      responses:
        "200": {$ref: "#/components/responses/Account"}
    delete:
      operationId: account/revoke
      summary: Revoke an account's link, so that nothing more is spent from it
      responses:
        "200": {$ref: "#/components/responses/Account"}
components:
  parameters:
    network: {name: network, in: query, schema: {type: string, enum: [testnet, mainnet], default: testnet}}
    account: {name: account, in: path, required: true, schema: {type: string, example: savings}}
  responses:
    Account:
      description: The account as it is now.
      content:
        application/json:
          schema:
            type: object
            required: [id, linked, sequence, balances, positions]
            properties:
              id: {type: string}
              linked: {type: boolean}
              sequence: {type: integer}
              balances: {type: object, additionalProperties: {type: integer}}
              positions:
                description: The transactions that made its offers and deposits.
                type: array
                items: {type: object}
