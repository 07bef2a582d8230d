openapi: 3.0.0
info: {title: Issues, version: "1"}
paths:
  /repos/{owner}/{repo}/issues:
    parameters:
      - {name: owner, in: path, required: true, schema: {type: string}}
      - {name: repo, in: path, required: true, schema: {type: string}}
    get:
      operationId: issues/list-for-repo
      parameters:
        - {name: state, in: query, schema: {enum: [open, closed, all]}}
    post:
      operationId: issues/create
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [title]
              properties:
                title: {type: string}
                labels: {type: array, items: {type: string}}
