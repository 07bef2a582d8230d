openapi: 3.1.0
info: {title: Shop, version: "1"}
paths:
  /stock/{tag}:
    parameters: [&tag {name: tag, in: path, required: true, schema: {type: string}}]
    get: {operationId: getStock, summary: Read the stock}
  /notes/{tag}:
    parameters: [*tag]
    post:
      operationId: addNote
      summary: Add a note
      requestBody: &body
        content:
          application/json:
            schema: {type: object, properties: {value: {type: string}, env: {type: string}}}
  /refunds/{tag}:
    parameters: [*tag]
    post: {operationId: refund, summary: Refund an order, requestBody: *body}
  /payouts/{tag}:
    parameters: [*tag]
    post: {operationId: payout, summary: Pay a seller, requestBody: *body}
  /customers/{tag}:
    parameters: [*tag]
    delete: {operationId: eraseCustomer, summary: Erase a customer}
  /items/{id}:
    get:
      operationId: getItem
      parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
  /users/admin:
    get: {operationId: getAdmin}
  /users/{id}:
    get:
      operationId: getUser
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
  /files/{tag}:
    parameters: [*tag]
    put: {operationId: updateFile, requestBody: *body}
  /files/{tag}#publish:
    parameters: [*tag]
    put: {operationId: publishFile, requestBody: *body}
