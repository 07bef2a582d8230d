package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
)

// layer is what one file sets for a service. A block that it does not give is Missing.
type layer struct {
	// top holds the keys that are taken as they are written.
	top  node
	name node
	// These may hold ${...}.
	api, mcp, graphql, spec, auth, credentials node

	breaker, idempotency node
}

func newLayer(n node) layer {
	return layer{
		top: n.omitKeys("$schema", "api", "mcp", "graphql", "spec", "auth", "credentials", "circuitBreaker",
			"idempotency"),
		name: n.getChild("name"), graphql: n.getChild("graphql"),
		api: n.getChild("api"), mcp: n.getChild("mcp"), spec: n.getChild("spec"),
		auth: n.getChild("auth"), credentials: n.getChild("credentials"),
		breaker: n.getChild("circuitBreaker"), idempotency: n.getChild("idempotency"),
	}
}

// ReadDirectory loads the service in dir, whose config.json is optional.
func (g *Gateway) ReadDirectory(dir string) (*Service, error) {
	service := NewService(filepath.Base(dir))
	service.Dir, service.File = dir, filepath.Join(dir, "config.json")
	root, err := readDocument(service.File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if root.IsPresent() {
		if err := root.omitKeys("$schema").checkTypeOf(service); err != nil {
			return nil, err
		}
	}
	return g.mergeLayers(service, newLayer(root))
}

// mergeLayers puts "defaults", the environment and the service's own layer over s, in that order.
func (g *Gateway) mergeLayers(s *Service, own layer) (*Service, error) {
	shared := newLayer(g.defaults)
	if own.mcp.IsPresent() {
		shared.spec = node{}
	} else {
		shared.mcp = node{}
	}
	if own.graphql.IsPresent() {
		shared.spec = node{}
	} else {
		shared.graphql = node{}
	}
	// A block that is replaced is not expanded, so its variables need not be set.
	if own.auth.GetMember("type").IsPresent() {
		shared.auth = node{}
	}
	if own.credentials.GetMember("type").IsPresent() {
		shared.credentials = node{}
	}
	enabled := cmp.Or(own.top.GetMember("enabled"), shared.top.GetMember("enabled"))
	if enabled.IsPresent() && !enabled.IsTrue() {
		s.Name, s.Enabled = cmp.Or(own.name.GetText(), s.Name), false
		return s, nil
	}

	x := &expander{settings: g.settings}
	if err := s.applyLayer(&shared, x); err != nil {
		return nil, err
	}
	for i := range s.Policy.Rules {
		s.Policy.Rules[i].Shared = true
	}
	s.Sandbox = Limits{}
	if kind := g.settings.IdempotencyCache.Type; kind != "" {
		s.Idempotency.Type, s.Idempotency.typeVariable = kind, "IDEMPOTENCY_TYPE"
	}
	if err := s.applyLayer(&own, x); err != nil {
		return nil, err
	}
	s.nameNode, s.LookupEnv = own.name, g.settings.LookupEnv
	s.Files, s.API.Secrets = x.files, x.secrets
	s.SharedAuth = shared.auth.IsPresent() && !own.auth.GetMember("audience").IsPresent() &&
		!own.auth.GetMember("token").IsPresent()
	if err := s.validateMerged(shared, own); err != nil {
		return nil, err
	}
	return s, nil
}

// applyLayer expands a layer in place and puts it over s.
func (s *Service) applyLayer(l *layer, x *expander) (err error) {
	digest := sha256.New()
	fmt.Fprintln(digest, s.Digest, l.top.GetRaw(), l.breaker.GetRaw(), l.idempotency.GetRaw())
	for _, block := range []*node{&l.api, &l.mcp, &l.graphql, &l.spec, &l.auth, &l.credentials} {
		if *block, err = x.expandBlock(*block); err != nil {
			return err
		}
		fmt.Fprintln(digest, block.GetRaw())
	}
	s.Digest = string(digest.Sum(nil))

	// The two ways to give a URL exclude each other, across layers too.
	if l.api.GetMember("baseUrl").IsPresent() {
		s.API.Protocol, s.API.Host, s.API.Port, s.API.BasePath = "", "", 0, ""
	} else if l.api.GetMember("host").IsPresent() {
		s.API.BaseURL = ""
	}
	inherited := s.Policy.Rules
	s.Policy.Rules = nil
	err = cmp.Or(l.top.decodeInto(s), l.api.decodeInto(&s.API), l.mcp.decodeInto(&s.MCP), l.spec.decodeInto(&s.Spec),
		l.graphql.decodeInto(&s.GraphQL), s.Auth.applyBlock(l.auth), s.Credentials.applyBlock(l.credentials),
		s.CircuitBreaker.applyBlock(l.breaker), s.Idempotency.applyBlock(l.idempotency))
	s.Policy.Rules = slices.Concat(inherited, s.Policy.Rules)
	return err
}
