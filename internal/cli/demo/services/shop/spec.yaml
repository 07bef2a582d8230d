openapi: 3.1.0
info:
  title: Shop
  version: "1"
  description: Orders and refunds of an example shop for boat supplies.
paths:
  /orders:
    get:
      operationId: listOrders
      summary: List orders
      parameters:
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
      responses:
        "200":
          description: The orders, oldest first.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Order"}}
  /orders/{orderId}:
    get:
      operationId: getOrder
      summary: Get an order
      parameters:
        - $ref: "#/components/parameters/orderId"
      responses:
        "200":
          description: The order.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Order"}
  /orders/{orderId}/refunds:
    post:
      operationId: refundOrder
      summary: Refund an order
      description: Pays back all or part of an order. From 10000 cents up, it requires approval.
      parameters:
        - $ref: "#/components/parameters/orderId"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [amountCents]
              properties:
                amountCents: {type: integer, minimum: 1, example: 500}
                reason: {type: string}
      responses:
        "201":
          description: The refund.
          content:
            application/json:
              schema:
                type: object
                required: [id, orderId, amountCents]
                properties:
                  id: {type: string}
                  orderId: {type: string}
                  amountCents: {type: integer}
                  reason: {type: string}
components:
  parameters:
    orderId: {name: orderId, in: path, required: true, schema: {type: string, example: ord_1001}}
  schemas:
    Status: {type: string, enum: [paid, shipped, refunded]}
    Order:
      type: object
      required: [id, status, sku, quantity, totalCents, refundedCents]
      properties:
        id: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        sku: {type: string, description: The product's key in the warehouse.}
        quantity: {type: integer}
        totalCents: {type: integer}
        refundedCents: {type: integer}
