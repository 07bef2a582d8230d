openapi: 3.0.3
info:
  title: Cafe
  version: 1.0.0
paths:
  /orders:
    post:
      operationId: createOrder
      summary: Place an order at the café
      description: |
        Takes an order.
        It is paid later.
      tags: [orders]
      parameters:
        - name: table
          in: query
          required: true
          schema:
            type: integer
            example: 4
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Order"
      responses:
        "200":
          description: The order
components:
  schemas:
    Order:
      type: object
      required: [cups]
      properties:
        cups:
          type: integer
          minimum: 1
        size:
          type: string
          enum: [small, large]
