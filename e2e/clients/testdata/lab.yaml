openapi: 3.1.0
info: {title: Lab, version: "1", description: Samples of a test laboratory.}
paths:
  /samples:
    post:
      operationId: samples/create
      summary: Register a sample
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [name], properties: {name: {type: string}}}
  /samples/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer}}
    get:
      operationId: samples/get
      summary: Get a sample
      responses:
        "200":
          description: The sample.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Sample"}
    put:
      operationId: samples/mirror
      summary: Answer with the request
      parameters:
        - {name: batch, in: query, schema: {type: integer}}
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {parent: {type: integer}}}
  /newest:
    get: {operationId: newest}
  /wait:
    get: {operationId: slow-lane/wait}
  /barrier:
    get: {operationId: slow-lane/join-barrier}
  /broken:
    get: {operationId: broken}
  /photo:
    get: {operationId: getPhoto}
    put:
      operationId: putPhoto
      requestBody:
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
    post:
      operationId: postPhoto
      requestBody:
        content:
          multipart/form-data:
            schema: {type: object, properties: {file: {type: string, format: binary}}}
components:
  schemas:
    Sample:
      type: object
      properties:
        id: {type: integer}
        parent: {$ref: "#/components/schemas/Sample"}
