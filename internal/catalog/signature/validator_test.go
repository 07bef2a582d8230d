package signature_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
	"harbor/internal/jsontree"
)

// knownFailures lists, by cause, the operations whose example is sent but not accepted.
var knownFailures = map[string]string{
	"validator: it cannot read arrays in a deepObject form body": `PostCheckoutSessions PostCreditNotes
		PostFinancialConnectionsAccountsAccountRefresh PostFinancialConnectionsSessions PostLinkAccountSessions
		PostLinkedAccountsAccountRefresh PostPaymentLinks PostPlans PostPrices PostProducts PostSourcesSourceVerify
		PostSubscriptions PostTaxCalculations PostTaxTransactionsCreateReversal PostTreasuryFinancialAccounts
		PostWebhookEndpoints`,
	"validator: it cannot read a multipart body that has anyOf or oneOf": `createTranscription createTranslation
		createMenuItem cloudflareImagesUploadAnImageViaUrl`,
	"validator: it cannot read an object of no declared type in a path": `asnIntelligenceGetAsnOverview`,
	"validator: it requires a readOnly property where allOf or oneOf hides the mark": `createAccountRuleset
		updateAccountRuleset updateAccountEntrypointRuleset createZoneRuleset updateZoneRuleset
		updateZoneEntrypointRuleset
		dnsRecordsForAZoneCreateDnsRecord dnsRecordsForAZonePatchDnsRecord dnsRecordsForAZoneUpdateDnsRecord
		accountMembersUpdateMember`,
	"spec: the branches of a oneOf overlap": `dropletActions_post_byTag
		accessIdentityProvidersAddAnAccessIdentityProvider accessIdentityProvidersUpdateAnAccessIdentityProvider
		zoneLevelAccessIdentityProvidersAddAnAccessIdentityProvider
		zoneLevelAccessIdentityProvidersUpdateAnAccessIdentityProvider`,
	"spec: \"properties\" is itself a $ref, which the validator rejects": `loadBalancers_create loadBalancers_update
		loadBalancers_add_droplets loadBalancers_remove_droplets`,
	"spec: Accept or Authorization is a parameter, which OpenAPI says to ignore": `apps_create putCircular`,
}

func findKnownFailureCause(operation string) string {
	for cause, names := range knownFailures {
		if slices.Contains(strings.Fields(names), operation) {
			return cause
		}
	}
	return ""
}

// validateRequest gives kin-openapi a document with only op's request: a large spec takes it gigabytes of memory, and
// it rejects a whole spec for one error.
func validateRequest(doc jsontree.Value, op *catalog.Operation, req *http.Request) error {
	x := extractor{names: map[jsontree.Value]string{}, schemas: map[string]any{}}
	operation := map[string]any{"parameters": x.copyParameters(op.Node), "responses": map[string]any{}}
	if body := op.Node.GetMember("requestBody").ResolveRef(); body.IsPresent() {
		operation["requestBody"] = x.copyValue(body)
	}
	item := map[string]any{
		"parameters": x.copyParameters(doc.GetMember("paths", op.Path).ResolveRef()), "post": operation,
	}
	text, err := json.Marshal(map[string]any{
		"openapi": doc.GetMember("openapi").GetText(), "paths": map[string]any{"/": item},
		"components": map[string]any{"schemas": x.schemas},
	})
	if err != nil {
		return err
	}
	loaded, err := openapi3.NewLoader().LoadFromData(text)
	if err != nil {
		return fmt.Errorf("the validator cannot read the spec: %w", err)
	}
	values, err := extractPathValues(op.Path, req.URL.Path)
	if err != nil || req.Method != op.Method {
		return fmt.Errorf("%s %s arrived: %w", req.Method, req.URL, err)
	}
	route := &routers.Route{
		Spec: loaded, PathItem: loaded.Paths.Value("/"), Operation: loaded.Paths.Value("/").Post, Method: op.Method,
	}
	return openapi3filter.ValidateRequest(req.Context(), &openapi3filter.RequestValidationInput{
		Request: req, PathParams: values, Route: route, Options: &openapi3filter.Options{SkipSettingDefaults: true},
	})
}

var pathVariable = regexp.MustCompile(`\\\{([^}]*)\\\}`)

func extractPathValues(key, path string) (map[string]string, error) {
	template := regexp.QuoteMeta(key[:strings.IndexAny(key+"#", "?#")])
	match := regexp.MustCompile("^" + pathVariable.ReplaceAllString(template, "(.+)") + "$").FindStringSubmatch(path)
	if match == nil {
		return nil, fmt.Errorf("the path is not %s", key)
	}
	values := map[string]string{}
	for i, name := range pathVariable.FindAllStringSubmatch(template, -1) {
		values[strings.ReplaceAll(name[1], `\`, "")] = match[i+1]
	}
	return values, nil
}

// extractor copies parts of a document, and the schemas that they reach.
type extractor struct {
	names   map[jsontree.Value]string
	schemas map[string]any
}

func (x extractor) copyParameters(holder jsontree.Value) []any {
	list := []any{}
	for p := range holder.GetMember("parameters").IterateItems() {
		// The validator rejects some styles even for a parameter that was not sent.
		if p = p.ResolveRef(); !p.GetMember("required").IsTrue() && p.GetMember("in").GetText() != "header" {
			continue
		}
		copied := x.copyValue(p).(map[string]any)
		s := new(schema.Budget).FlattenSchema(p.GetMember("schema"))
		if s.Node.IsPresent() && s.Types == 0 && s.Variants == nil {
			copied["schema"] = map[string]any{"type": "string"} // It reads a value of no type as empty.
		}
		list = append(list, copied)
	}
	return list
}

func (x extractor) copyReferencedSchema(target jsontree.Value) string {
	if x.names[target] == "" {
		name := fmt.Sprint("s", len(x.names))
		x.names[target] = name
		x.schemas[name] = x.copyValue(target)
	}
	return "#/components/schemas/" + x.names[target]
}

func (x extractor) copyValue(v jsontree.Value) any {
	switch {
	case v.GetRef() != "":
		return map[string]any{"$ref": x.copyReferencedSchema(v.ResolveRef())}
	case v.GetKind() == jsontree.Array:
		items := []any{}
		for item := range v.IterateItems() {
			items = append(items, x.copyValue(item))
		}
		return items
	case v.GetKind() != jsontree.Object:
		return v
	}
	object := map[string]any{}
	for key, member := range v.IterateMembers() {
		// These hold names that the copy loses, or $refs to things other than schemas.
		isDiscriminator := member.GetMember("propertyName").GetKind() == jsontree.String
		isTextRef := key == "description" && member.GetRef() != "" && member.ResolveRef().GetKind() == jsontree.String
		if key != "examples" && !isDiscriminator && !isTextRef {
			object[key] = x.copyValue(member)
		}
	}
	return object
}
