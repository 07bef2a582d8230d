package console

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"harbor/internal/catalog"
	"harbor/internal/catalog/search"
	"harbor/internal/catalog/signature"
	"harbor/internal/service"
)

const (
	operationsPerPage = 25
	// statusTimeout is how long a page waits for an MCP server that is still starting.
	statusTimeout = 2 * time.Second
)

// serviceView is a service.Status with the derived values that its pages show.
type serviceView struct {
	service.Status
	OpenCircuits []string
}

type serviceListData struct {
	Services []serviceView
	Ready    bool
}

type serviceData struct {
	Service    serviceView
	Query      string
	Operations []operationView
	// Previous and Next are page numbers, or 0 if there is no such page.
	Previous, Next int
}

type skillData struct {
	*catalog.Skill
	Service string
}

type operationView struct {
	*catalog.Operation
	Service string
}

// FormatSignature is the compact form that search gives a model.
func (o operationView) FormatSignature() string {
	return signature.DataResult.FormatSignature(o.Operation)
}

// FormatHelp is the full form that help gives a script.
func (o operationView) FormatHelp() string {
	return signature.DataResult.FormatHelp(o.formatCallPath(), o.Operation)
}

// FormatExample is a script that runs without changes.
func (o operationView) FormatExample() string {
	return signature.FormatExample(o.formatCallPath(), o.Operation)
}

func (o operationView) formatCallPath() string {
	return signature.FormatCallPath("harbor", o.Service, o.Operation)
}

func (c *Console) listServices(ctx context.Context) []serviceView {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	var services []serviceView
	for _, status := range c.opts.Registry.ListStatuses(ctx) {
		s := serviceView{Status: status}
		if status.Service != nil {
			s.OpenCircuits = status.Service.Breaker.ListOpenCircuits()
		}
		services = append(services, s)
	}
	return services
}

func (c *Console) findService(r *http.Request) (serviceView, error) {
	for _, s := range c.listServices(r.Context()) {
		if s.Name == r.PathValue("service") {
			return s, nil
		}
	}
	return serviceView{}, notFoundError("service")
}

func (c *Console) buildServicesPage(r *http.Request) (page, error) {
	data := serviceListData{c.listServices(r.Context()), c.opts.Registry.IsReady()}
	return page{template: "services", Title: "Services", Section: "services", Data: data}, nil
}

func (c *Console) buildServicePage(r *http.Request) (page, error) {
	s, err := c.findService(r)
	if err != nil {
		return page{}, err
	}
	data := serviceData{Service: s, Query: strings.TrimSpace(r.FormValue("q"))}

	var listed []*catalog.Operation
	if s.Catalog != nil && data.Query != "" {
		listed = findOperations(s.Catalog, data.Query)
	} else if s.Catalog != nil {
		number, _ := strconv.Atoi(r.FormValue("page"))
		if pages := slices.Collect(slices.Chunk(s.Catalog.Operations, operationsPerPage)); len(pages) > 0 {
			number = min(max(number, 1), len(pages))
			listed, data.Previous = pages[number-1], number-1
			if number < len(pages) {
				data.Next = number + 1
			}
		}
	}
	for _, op := range listed {
		data.Operations = append(data.Operations, operationView{op, s.Name})
	}
	return page{template: "service", Title: s.Name, Section: "services", Data: data}, nil
}

func findOperations(serviceCatalog *catalog.Service, query string) []*catalog.Operation {
	var found []*catalog.Operation
	for _, hit := range search.FindHits(query, operationsPerPage, []search.Scope{{Service: serviceCatalog}}) {
		_, name, _ := strings.Cut(hit.Name, ".")
		if op := serviceCatalog.GetOperation(name); op != nil && hit.Kind == "op" {
			found = append(found, op)
		}
	}
	return found
}

func (c *Console) buildOperationPage(r *http.Request) (page, error) {
	s, _ := c.findService(r)
	if s.Catalog != nil {
		if op := s.Catalog.GetOperation(r.PathValue("name")); op != nil {
			return page{
				template: "operation", Title: op.Name, Section: "services", Data: operationView{op, s.Name},
			}, nil
		}
	}
	return page{}, notFoundError("operation")
}

func (c *Console) buildSkillPage(r *http.Request) (page, error) {
	s, _ := c.findService(r)
	if s.Catalog != nil {
		if skill := s.Catalog.GetSkill(r.PathValue("id")); skill != nil {
			return page{template: "skill", Title: skill.Title, Section: "services", Data: skillData{skill, s.Name}}, nil
		}
	}
	return page{}, notFoundError("skill")
}
