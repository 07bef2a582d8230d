openapi: 3.1.0
info:
  title: Helpdesk
  version: "1"
  description: Support tickets from the example shop's customers.
paths:
  /tickets:
    get:
      operationId: listTickets
      summary: List support tickets
      parameters:
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
      responses:
        "200":
          description: The tickets, oldest first.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Ticket"}}
    post:
      operationId: createTicket
      summary: Open a support ticket
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [subject]
              properties:
                subject: {type: string, example: A parcel is late}
                orderId: {type: string}
      responses:
        "201": {$ref: "#/components/responses/Ticket"}
  /tickets/{ticketId}/close:
    post:
      operationId: closeTicket
      summary: Close a ticket with a resolution
      parameters:
        - {name: ticketId, in: path, required: true, schema: {type: string, example: tkt_2}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [resolution]
              properties:
                resolution: {type: string, example: Answered.}
      responses:
        "200": {$ref: "#/components/responses/Ticket"}
components:
  responses:
    Ticket:
      description: The ticket as it is now.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Ticket"}
  schemas:
    Status: {type: string, enum: [open, closed]}
    Ticket:
      type: object
      required: [id, status, subject]
      properties:
        id: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        subject: {type: string}
        orderId: {type: string, description: "The shop's order, if the ticket is about one."}
        resolution: {type: string}
