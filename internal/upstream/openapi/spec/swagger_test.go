package spec_test

import (
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
)

const swaggerYAML = `swagger: 2.0
info: {title: Pets, version: "1"}
host: pets.example
basePath: /v2/
schemes: [http, https]
securityDefinitions:
  basic: {type: basic}
  key: {type: apiKey, in: header, name: X-Key}
  machine: {type: oauth2, flow: application, tokenUrl: "https://pets.example/token", scopes: {}}
parameters:
  pet: {name: pet, in: body, required: true, schema: {$ref: "#/definitions/Pet"}}
responses:
  pets: {description: Pets, schema: {type: array, items: {$ref: "#/definitions/Pet"}},
    headers: {X-Next: {type: string}}}
definitions:
  Pet: {type: object, discriminator: kind, properties: {kind: {type: string}}}
paths:
  /pets:
    get:
      parameters:
        - {name: plain, in: query, type: array, items: {type: string}}
        - {name: multi, in: query, type: array, items: {type: string}, collectionFormat: multi}
        - {name: pipes, in: query, type: array, items: {type: string}, collectionFormat: pipes}
        - {name: limit, in: header, type: integer, minimum: 1}
      responses: {200: {$ref: "#/responses/pets"}}
    post:
      consumes: [application/xml, application/json]
      parameters: [{$ref: "#/parameters/pet"}]
      responses: {200: {description: Pets, schema: {$ref: "#/responses/pets/schema"}}}
  /photos:
    parameters: [{name: tags, in: formData, type: array, items: {type: string}}]
    put:
      responses: {204: {description: Done}}
    post:
      parameters: [{name: photo, in: formData, type: file, required: true}]
      responses: {200: {description: Photo, schema: {type: file}}}
`

func TestSwaggerIsConvertedToOpenAPI3(t *testing.T) {
	s := loadYAML(t, swaggerYAML)
	assertWarnings(t, s)
	list, add, tag, upload := s.Operations[0], s.Operations[1], s.Operations[2], s.Operations[3]
	assertEqual(t, s.Document.GetMember("servers").GetRaw(), `[{"url":"https://pets.example/v2"}]`)
	assertEqual(t, s.Document.GetByPointer("/components/securitySchemes/basic").GetRaw(),
		`{"type":"http","scheme":"basic"}`)
	assertEqual(t, formatParams(list), `plain query form required=false explode=false
multi query form required=false explode=true
pipes query pipeDelimited required=false explode=false
limit header simple required=false explode=false`)
	assertEqual(t, list.Params[3].Schema.GetRaw(), `{"type":"integer","minimum":1}`)

	assertEqual(t, add.BodyRequired, true)
	assertEqual(t, add.Bodies[0].Type+" "+add.Bodies[1].Type, "application/json application/xml")
	assertEqual(t, add.Bodies[0].Schema.ResolveRef(), s.Document.GetMember("components", "schemas", "Pet"))
	assertEqual(t, add.Result.ResolveRef().GetRaw(), list.Result.GetRaw())

	assertEqual(t, tag.Bodies[0].Type, "application/x-www-form-urlencoded")
	assertEqual(t, tag.Bodies[0].Node.GetMember("encoding").GetRaw(), `{"tags":{"style":"form","explode":false}}`)
	assertEqual(t, upload.Bodies[0].Type, "multipart/form-data")
	assertEqual(t, upload.Bodies[0].Schema.GetMember("properties", "photo").GetRaw(),
		`{"type":"string","format":"binary"}`)
	assertEqual(t, upload.Bodies[0].Schema.GetMember("required").GetRaw(), `["photo"]`)

	doc, err := openapi3.NewLoader().LoadFromData([]byte(s.Document.GetRaw()))
	if err == nil {
		err = doc.Validate(t.Context())
	}
	if err != nil {
		t.Errorf("the result is not valid OpenAPI 3: %v", err)
	}
}
