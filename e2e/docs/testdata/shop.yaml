openapi: 3.0.0
info: {title: Items, version: "1"}
paths:
  /items/{id}:
    put:
      operationId: replaceItem
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
      requestBody:
        content:
          application/json: &item
            schema:
              type: object
              properties: {id: {type: integer}, name: {type: string}}
          application/x-www-form-urlencoded: *item
