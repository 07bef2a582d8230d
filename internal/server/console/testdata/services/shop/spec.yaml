openapi: 3.1.0
info: {title: Shop, version: "1", description: Orders and refunds of a simulated shop.}
paths:
  /orders:
    get:
      operationId: orders/list
      summary: List orders
      parameters:
        - {name: status, in: query, schema: {enum: [open, shipped, damaged]}}
      responses:
        200:
          description: The orders
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Order"}}}}
  /orders/{id}:
    parameters:
      - &id {name: id, in: path, required: true, schema: {type: integer}}
    get:
      operationId: orders/get
      summary: Get an order
      responses:
        200:
          description: The order
          content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
    delete:
      operationId: orders/remove
      summary: Delete an order
      responses: {204: {description: Deleted}}
  /orders/{id}/notes:
    post:
      operationId: orders/add-note
      summary: Add a note to an order
      description: Markup such as <img src=x> is kept as it was written.
      parameters: [*id]
      requestBody:
        content: {application/json: {schema: {type: object, properties: {text: {type: string}}}}}
      responses: {201: {description: The note}}
  /refunds:
    post:
      operationId: refunds/create
      summary: Refund an order
      description: Sends money back to the card that paid. **This cannot be undone.**
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [orderId, amount]
              properties:
                orderId: {type: integer}
                amount: {type: integer, description: In cents.}
                reason: {type: string, description: Shown to the customer.}
      responses:
        201:
          description: The refund
          content: {application/json: {schema: {type: object, properties: {id: {type: string}}}}}
components:
  schemas:
    Order: {type: object, properties: {id: {type: integer}, total: {type: integer}}}
