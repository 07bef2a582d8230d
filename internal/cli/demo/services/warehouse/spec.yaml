openapi: 3.1.0
info:
  title: Warehouse
  version: "1"
  description: Products of the example shop, and how many of each are in stock.
paths:
  /products:
    get:
      operationId: listProducts
      summary: List products with their stock levels
      responses:
        "200":
          description: Every product.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Product"}}
  /products/{sku}:
    get:
      operationId: getProduct
      summary: Get a product
      parameters:
        - $ref: "#/components/parameters/sku"
      responses:
        "200": {$ref: "#/components/responses/Product"}
  /products/{sku}/restocks:
    post:
      operationId: restockProduct
      summary: Add a delivery to a product's stock
      parameters:
        - $ref: "#/components/parameters/sku"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [quantity]
              properties:
                quantity: {type: integer, minimum: 1, maximum: 1000, example: 10}
      responses:
        "200": {$ref: "#/components/responses/Product"}
components:
  parameters:
    sku: {name: sku, in: path, required: true, schema: {type: string, example: lantern}}
  responses:
    Product:
      description: The product as it is now.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Product"}
  schemas:
    Product:
      type: object
      required: [sku, name, inStock]
      properties:
        sku: {type: string}
        name: {type: string}
        inStock: {type: integer}
