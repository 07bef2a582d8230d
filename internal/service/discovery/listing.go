package discovery

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"harbor/internal/catalog/search"
	"harbor/internal/service"
	"harbor/internal/textutil"
)

const (
	maxNotes            = 5
	maxDescriptionBytes = 200
)

// Listing is what some services offer their caller now.
type Listing struct {
	// services and Scopes have the same indexes.
	services []service.Access
	Scopes   []search.Scope
	// unavailableNotes has the error of each service whose tools are missing.
	unavailableNotes []string
}

// ListCatalogs waits up to service.StartTimeout for the catalogs of services.
func ListCatalogs(ctx context.Context, services []service.Access) Listing {
	ctx, cancel := context.WithTimeout(ctx, service.StartTimeout)
	defer cancel()
	l := Listing{services: make([]service.Access, 0, len(services)), Scopes: make([]search.Scope, 0, len(services))}
	for _, access := range services {
		c, err := access.Upstream.GetCatalog(ctx)
		// The catalog may have arrived since services was filtered.
		if access.IsServiceHidden(ctx) {
			continue
		}
		if err != nil && len(c.Operations) == 0 {
			l.unavailableNotes = append(l.unavailableNotes, "Tools are missing: "+err.Error())
		}
		l.services, l.Scopes = append(l.services, access), append(l.Scopes, access.GetSearchScope(c))
	}
	return l
}

// DescribeUnavailable returns notes that distinguish a server that is down from one that has no tools.
func (l Listing) DescribeUnavailable() []string {
	notes := slices.Clone(l.unavailableNotes[:min(len(l.unavailableNotes), maxNotes)])
	if omittedCount := len(l.unavailableNotes) - maxNotes; omittedCount > 0 {
		notes = append(notes, fmt.Sprintf("So are those of %d other servers.", omittedCount))
	}
	return notes
}

// ServiceSummary is an entry in the list of services.
type ServiceSummary struct {
	Service     string `json:"service"`
	Description string `json:"description"`
}

// SummarizeServices returns each service's name and description.
func (l Listing) SummarizeServices() []ServiceSummary {
	summaries := make([]ServiceSummary, len(l.Scopes))
	for i, scope := range l.Scopes {
		summaries[i] = ServiceSummary{scope.Service.Name, getDescription(scope)}
	}
	return summaries
}

// getDescription falls back on a service's first operations, since MCP servers seldom describe themselves.
func getDescription(scope search.Scope) string {
	if scope.Service.Description != "" {
		return scope.Service.Description
	}
	names := ""
	for _, op := range scope.Service.Operations {
		if len(names) > maxDescriptionBytes {
			break
		}
		if scope.Hidden == nil || !scope.Hidden(op) {
			names += ", " + op.Name
		}
	}
	return textutil.TruncateLine(strings.Replace(names, ",", "Offers", 1), maxDescriptionBytes)
}
