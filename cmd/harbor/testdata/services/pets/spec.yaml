openapi: 3.0.3
info: {title: Pets, version: "1", description: The animals in a shelter}
paths:
  /pets:
    get:
      operationId: listPets
      summary: List the pets
      parameters: [{name: kind, in: query, schema: {type: string}}]
    delete: {operationId: purgePets, summary: Purge all pets}
  /pets/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    get: {operationId: getPet, summary: Get a pet}
    delete: {operationId: deletePet, summary: Delete a pet}
