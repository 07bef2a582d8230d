openapi: 3.1.0
info: {title: Ops, version: "1"}
paths:
  /deploys:
    post:
      operationId: deploy
      requestBody:
        content: {application/json: {schema: {type: object, properties: {env: {type: string, default: prod}}}}}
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
