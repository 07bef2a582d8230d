package spec

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"harbor/internal/jsontree"
)

// swaggerConverter writes a Swagger 2.0 document in OpenAPI 3 shape.
//
// Shared parameters and responses are written out where they are used, because
// their new form depends on the operation's consumes and produces.
type swaggerConverter struct {
	doc      jsontree.Value
	out      []byte
	elements elementCounter
	// moved are the targets of $refs into parts that change shape; they become components.
	moved []jsontree.Value
	names map[jsontree.Value]string
}

// convertedKeys are the top-level keys that are rewritten rather than copied.
var convertedKeys = []string{
	"swagger", "openapi", "host", "basePath", "schemes", "consumes", "produces", "components",
	"definitions", "parameters", "responses", "securityDefinitions",
}

func convertSwagger(doc jsontree.Value, scheme string) (jsontree.Value, error) {
	c := &swaggerConverter{doc: doc, names: map[jsontree.Value]string{}}
	c.out = append(make([]byte, 0, len(doc.GetRaw())*3/2), `{"openapi":"3.0.3"`...)
	c.writeServers(scheme)
	for key, v := range iterateDistinctMembers(doc) {
		if key == "paths" {
			c.writeObject(key, func() { c.writePaths(v.ResolveRef()) })
		} else if !slices.Contains(convertedKeys, key) {
			c.copyMember(key, v)
		}
	}
	c.writeObject("components", c.writeComponents)
	if c.elements.exceedsLimit() {
		return jsontree.Value{}, errTooManyElements
	}
	return parseGeneratedJSON(append(c.out, '}'))
}

func (c *swaggerConverter) writeServers(fallback string) {
	host := strings.TrimSuffix(getString(c.doc, "host"), "/")
	base := strings.TrimSuffix("/"+strings.TrimPrefix(getString(c.doc, "basePath"), "/"), "/")
	if c.doc.GetMember("servers").IsPresent() || host+base == "" {
		return
	}
	if host != "" && !strings.Contains(host, "://") {
		schemes := getStrings(c.doc.GetMember("schemes"))
		if slices.Contains(schemes, "https") {
			fallback = "https"
		} else if slices.Contains(schemes, "http") {
			fallback = "http"
		}
		host = fallback + "://" + host
	}
	c.writeArray("servers", func() { c.writeAnonymousObject(func() { c.writeString("url", host+base) }) })
}

func (c *swaggerConverter) writeComponents() {
	c.writeObject("securitySchemes", func() {
		for name, scheme := range iterateDistinctMembers(c.doc.GetMember("securityDefinitions").ResolveRef()) {
			c.writeObject(name, func() { c.writeSecurityScheme(scheme.ResolveRef()) })
		}
	})
	c.writeObject("schemas", func() {
		for name, schema := range iterateDistinctMembers(c.doc.GetMember("definitions").ResolveRef()) {
			c.writeSchema(name, schema)
		}
		for i := 0; i < len(c.moved); i++ {
			c.writeSchema(c.names[c.moved[i]], c.moved[i])
		}
	})
}

var oauthFlows = map[string]string{"application": "clientCredentials", "accessCode": "authorizationCode"}

func (c *swaggerConverter) writeSecurityScheme(scheme jsontree.Value) {
	switch getString(scheme, "type") {
	case "basic":
		c.writeString("type", "http")
		c.writeString("scheme", "basic")
		c.copyKeys(scheme, "description")
	case "oauth2":
		c.copyKeys(scheme, "type", "description")
		flow := getString(scheme, "flow")
		c.writeObject("flows", func() {
			c.writeObject(cmp.Or(oauthFlows[flow], flow),
				func() { c.copyKeys(scheme, "authorizationUrl", "tokenUrl", "scopes") })
		})
	default:
		c.copyKeys(scheme, "type", "description", "name", "in")
	}
}

// writeSchema copies a Schema Object, converting a top-level "file" type and discriminator.
func (c *swaggerConverter) writeSchema(key string, schema jsontree.Value) {
	if getString(schema, "type") != "file" && schema.GetMember("discriminator").GetKind() != jsontree.String {
		c.copyMember(key, schema)
		return
	}
	c.writeObject(key, func() {
		for key, v := range schema.IterateMembers() {
			if key == "discriminator" {
				c.writeObject(key, func() { c.copyMember("propertyName", v) })
			} else {
				c.writeKeyword(key, v)
			}
		}
	})
}

func (c *swaggerConverter) writeKeyword(key string, v jsontree.Value) {
	if key == "type" && v.GetText() == "file" {
		c.writeString("type", "string")
		c.writeString("format", "binary")
		return
	}
	c.copyMember(key, v)
}

// rewriteRef returns where the target of a $ref is in the new document.
func (c *swaggerConverter) rewriteRef(ref string) string {
	if name, ok := strings.CutPrefix(ref, "#/definitions/"); ok {
		return "#/components/schemas/" + name
	}
	if !strings.HasPrefix(ref, "#/") || strings.HasPrefix(ref, "#/x-") {
		return ref
	}
	target := c.doc.GetByPointer(ref[1:])
	if !target.IsPresent() {
		return ref
	}
	if c.names[target] == "" {
		c.moved = append(c.moved, target)
		c.names[target] = "x-harbor-moved-" + strconv.Itoa(len(c.moved))
	}
	return "#/components/schemas/" + c.names[target]
}

// copyMember writes a member unless v is Missing. Like writeObject, it does nothing past a limit, since the load
// will fail.
func (c *swaggerConverter) copyMember(key string, v jsontree.Value) {
	if v.IsPresent() && !c.exceedsLimit() {
		c.out = appendRewritten(appendKey(c.out, key), v.GetRaw(), c.rewriteRef)
	}
}

func (c *swaggerConverter) copyKeys(from jsontree.Value, keys ...string) {
	for _, key := range keys {
		c.copyMember(key, from.GetMember(key))
	}
}

func (c *swaggerConverter) writeString(key, value string) {
	c.out = jsontree.AppendString(appendKey(c.out, key), value)
}

func (c *swaggerConverter) writeBool(key string, value bool) {
	c.out = strconv.AppendBool(appendKey(c.out, key), value)
}

func (c *swaggerConverter) writeObject(key string, members func()) {
	if !c.exceedsLimit() {
		c.out = appendKey(c.out, key)
		c.writeAnonymousObject(members)
	}
}

func (c *swaggerConverter) writeArray(key string, items func()) {
	c.out = append(appendKey(c.out, key), '[')
	items()
	c.out = append(c.out, ']')
}

// writeAnonymousObject writes an object that has no key.
func (c *swaggerConverter) writeAnonymousObject(members func()) {
	if !c.exceedsLimit() {
		c.out = append(appendComma(c.out), '{')
		members()
		c.out = append(c.out, '}')
	}
}

func (c *swaggerConverter) exceedsLimit() bool {
	return len(c.out) > MaxBytes || c.elements.exceedsLimit()
}

// getStrings reads a list of strings, or one string written in its place.
func getStrings(list jsontree.Value) (all []string) {
	if list.GetKind() == jsontree.String {
		return []string{list.GetText()}
	}
	for item := range list.IterateItems() {
		all = append(all, item.GetText())
	}
	return all
}
