package spec

import (
	"cmp"
	"slices"
	"strings"

	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

func (c *swaggerConverter) writePaths(paths jsontree.Value) {
	for path, node := range iterateDistinctMembers(paths) {
		item := pathItem{node, c.elements.resolveRef(node)}
		if strings.HasPrefix(path, "x-") || item.resolved.GetKind() != jsontree.Object {
			c.copyMember(path, node)
			continue
		}
		c.writeObject(path, func() {
			inherited := c.writeParameters(item.getField("parameters"))
			for key, v := range item.iterateFields() {
				if op := c.elements.resolveRef(v); item.isMethod(key) && op.GetKind() == jsontree.Object {
					c.writeObject(key, func() { c.writeOperation(op, inherited) })
				} else if key != "parameters" {
					c.copyMember(key, v)
				}
			}
		})
	}
}

// bodyParameters is the parameters that OpenAPI 3 moves into the request body.
type bodyParameters struct {
	body   jsontree.Value
	fields []jsontree.Value
}

func (c *swaggerConverter) writeOperation(op jsontree.Value, inherited bodyParameters) {
	for key, v := range iterateDistinctMembers(op) {
		if !slices.Contains([]string{"parameters", "responses", "consumes", "produces", "schemes"}, key) {
			c.copyMember(key, v)
		}
	}
	own := c.writeParameters(op.GetMember("parameters"))
	fields, consumes := slices.Concat(inherited.fields, own.fields), c.listMediaTypes(op, "consumes")
	if body := cmp.Or(own.body, inherited.body); body.IsPresent() {
		c.writeObject("requestBody", func() {
			c.copyKeys(body, "description", "required")
			c.writeContent(body, consumes)
		})
	} else if len(fields) > 0 {
		c.writeObject("requestBody", func() { c.writeFormBody(fields, consumes) })
	}
	produces := c.listMediaTypes(op, "produces")
	if !slices.Contains(produces, jsonType) {
		c.copyMember(producesKey, cmp.Or(op.GetMember("produces"), c.doc.GetMember("produces")))
	}
	c.writeObject("responses", func() {
		for status, unresolved := range iterateDistinctMembers(c.elements.resolveRef(op.GetMember("responses"))) {
			response := c.elements.resolveRef(unresolved)
			if response.GetKind() == jsontree.Object && !strings.HasPrefix(status, "x-") {
				c.writeObject(status, func() { c.writeResponse(response, produces) })
			} else {
				c.copyMember(status, unresolved)
			}
		}
	})
}

func (c *swaggerConverter) listMediaTypes(op jsontree.Value, key string) []string {
	list := cmp.Or(op.GetMember(key), c.doc.GetMember(key))
	c.elements.addTextElements(list.GetRaw())
	if types := getStrings(list); len(types) > 0 {
		return types
	}
	return []string{jsonType}
}

// writeParameters writes those of a list that stay parameters, and returns the rest.
func (c *swaggerConverter) writeParameters(list jsontree.Value) (rest bodyParameters) {
	if !list.IsPresent() {
		return rest
	}
	c.writeArray("parameters", func() {
		for unresolved := range c.elements.resolveRef(list).IterateItems() {
			c.elements.addElements(1)
			switch p := c.elements.resolveRef(unresolved); strings.ToLower(getString(p, "in")) {
			case "body":
				rest.body = p
			case "formdata":
				rest.fields = append(rest.fields, p)
			case "":
				c.writeAnonymousObject(func() { c.copyKeys(unresolved, "$ref", "name") })
			default:
				c.writeAnonymousObject(func() { c.writeParameter(p, getString(p, "in")) })
			}
		}
	})
	return rest
}

var schemaKeywords = []string{
	"type", "format", "items", "default", "enum", "maximum", "exclusiveMaximum", "minimum", "exclusiveMinimum",
	"maxLength", "minLength", "pattern", "maxItems", "minItems", "uniqueItems", "multipleOf",
}

func (c *swaggerConverter) writeParameter(p jsontree.Value, in string) {
	for key, v := range p.IterateMembers() {
		if key == "x-example" {
			c.copyMember("example", v)
		} else if key != "collectionFormat" && !slices.Contains(schemaKeywords, key) {
			c.copyMember(key, v)
		}
	}
	if in == "query" {
		c.writeStyle(p)
	}
	if !p.GetMember("schema").IsPresent() {
		c.writeObject("schema", func() { c.writeKeywords(p) })
	}
}

func (c *swaggerConverter) writeKeywords(p jsontree.Value) {
	c.elements.addTextElements(p.GetRaw())
	for key, v := range p.IterateMembers() {
		if slices.Contains(schemaKeywords, key) {
			c.writeKeyword(key, v)
		}
	}
}

var collectionStyles = map[string]string{"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}

// writeStyle converts an array's collectionFormat, whose default differs from OpenAPI 3's.
func (c *swaggerConverter) writeStyle(p jsontree.Value) {
	if format := getString(p, "collectionFormat"); getString(p, "type") == "array" {
		c.writeString("style", cmp.Or(collectionStyles[format], "form"))
		c.writeBool("explode", format == "multi")
	}
}

func (c *swaggerConverter) writeFormBody(all []jsontree.Value, consumes []string) {
	var fields []jsontree.Value
	var required []string
	hasFile, seen := false, map[string]bool{}
	for _, field := range slices.Backward(all) { // The operation's replace the path's.
		if name := getString(field, "name"); !seen[name] {
			seen[name] = true
			fields = append(fields, field)
			hasFile = hasFile || getString(field, "type") == "file" ||
				getString(field.GetMember("items"), "type") == "file"
			if field.GetMember("required").IsTrue() {
				required = append(required, name)
			}
		}
	}
	slices.Reverse(fields)
	slices.Reverse(required)
	// Only multipart carries a file, whatever consumes says.
	types := slices.DeleteFunc(consumes, func(t string) bool {
		format := schema.GetFormat(t)
		return format != schema.Multipart && (hasFile || format != schema.Form)
	})
	if len(types) == 0 && hasFile {
		types = []string{multipartType}
	} else if len(types) == 0 {
		types = []string{formType}
	}
	c.writeBool("required", len(required) > 0)
	c.writeObject("content", func() {
		for _, mediaType := range types {
			c.writeObject(mediaType, func() { c.writeFormMedia(fields, required) })
		}
	})
}

func (c *swaggerConverter) writeFormMedia(fields []jsontree.Value, required []string) {
	c.writeObject("schema", func() {
		c.writeString("type", "object")
		c.writeObject("properties", func() {
			for _, field := range fields {
				c.writeObject(getString(field, "name"), func() {
					c.copyKeys(field, "description")
					c.writeKeywords(field)
				})
			}
		})
		if len(required) > 0 {
			c.writeArray("required", func() {
				for _, name := range required {
					c.out = jsontree.AppendString(appendComma(c.out), name)
				}
			})
		}
	})
	c.writeObject("encoding", func() {
		for _, field := range fields {
			if getString(field, "type") == "array" && getString(field.GetMember("items"), "type") != "file" {
				c.writeObject(getString(field, "name"), func() { c.writeStyle(field) })
			}
		}
	})
}

func (c *swaggerConverter) writeResponse(response jsontree.Value, produces []string) {
	for key, v := range response.IterateMembers() {
		if key != "schema" && key != "examples" && key != "headers" {
			c.copyMember(key, v)
		}
	}
	if headers := response.GetMember("headers"); headers.IsPresent() {
		c.writeObject("headers", func() {
			for name, header := range headers.IterateMembers() {
				c.writeObject(name, func() { c.writeParameter(c.elements.resolveRef(header), "header") })
			}
		})
	}
	if response.GetMember("schema").IsPresent() || response.GetMember("examples").IsPresent() {
		c.writeContent(response, produces)
	}
}

// writeContent writes the schema of a body parameter or a response under each media type.
func (c *swaggerConverter) writeContent(holder jsontree.Value, types []string) {
	c.writeObject("content", func() {
		for _, mediaType := range types {
			c.writeObject(mediaType, func() {
				c.writeSchema("schema", holder.GetMember("schema"))
				c.copyMember("example", holder.GetMember("examples", mediaType))
			})
		}
	})
}
