package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/catalog"
	"harbor/internal/textutil"
)

const (
	maxInstructionsBytes = 64 << 10
	// minListTTL keeps a very short ttlMs from adding a round trip to every call.
	minListTTL = 100 * time.Millisecond
	// zeroListTTL replaces a ttlMs of 0, the default of most SDKs, if the server does not announce changes.
	zeroListTTL = time.Second
	// refreshTimeout bounds how long callers wait for an expired catalog to be listed again.
	refreshTimeout = 2 * time.Second
)

// serverLists is the last listing of a session. Only the supervising goroutine uses it.
type serverLists struct {
	tools, resources, templates, prompts itemList
	// expiresAt is zero if the lists do not expire.
	expiresAt time.Time
	// catalog was built from lists with this digest.
	catalog *catalog.Service
	digest  string
}

// fetchCatalog lists what the server offers. If nothing has changed it returns the previous catalog, whose search
// index is already built.
func (s *Upstream) fetchCatalog(ctx context.Context, current *session) (*catalog.Service, error) {
	server := current.client.InitializeResult()
	offered := cmp.Or(server.Capabilities, &sdk.ServerCapabilities{})
	tools, err := current.fetchList(ctx, toolListKind)
	if server.Capabilities != nil && offered.Tools == nil && errors.Is(err, errListRejected) {
		current.lacksTools.Store(true) // It has only prompts or resources.
	} else if err != nil {
		return nil, err
	}
	lists := &current.lists
	lists.tools = *tools
	s.fetchOptionalLists(ctx, current, offered)

	lists.expiresAt = time.Time{}
	lists.applyTTL(&lists.tools, offered.Tools != nil && offered.Tools.ListChanged)
	lists.applyTTL(&lists.resources, offered.Resources != nil && offered.Resources.ListChanged)
	lists.applyTTL(&lists.templates, offered.Resources != nil && offered.Resources.ListChanged)
	lists.applyTTL(&lists.prompts, offered.Prompts != nil && offered.Prompts.ListChanged)
	if digest := lists.computeDigest(); digest != lists.digest {
		instructions := current.transport.getRedactor().RedactString(server.Instructions)
		lists.digest, lists.catalog = digest, s.buildCatalog(lists, offered.Resources != nil, instructions)
	}
	return lists.catalog, nil
}

// fetchOptionalLists lists resources and prompts. A failure is a warning, so that the server's tools stay usable.
func (s *Upstream) fetchOptionalLists(ctx context.Context, current *session, offered *sdk.ServerCapabilities) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timing.connectTimeout/4,
		errors.New("it took more than a quarter of mcp.startTimeoutMs"))
	defer cancel()
	var fetches sync.WaitGroup
	startFetch := func(kind listKind, target *itemList) {
		fetches.Go(func() {
			list, err := current.fetchList(ctx, kind)
			if err != nil && !errors.Is(err, errListUnsupported) {
				list.warning = fmt.Sprintf("cannot read the whole list of %s: %v", kind.itemsKey,
					current.sanitizeError(cmp.Or(context.Cause(ctx), err)))
				if len(list.items) < len(target.items) {
					list.items = target.items
				}
			}
			*target = *list
		})
	}
	if offered.Resources != nil && isAllowed(s.Config, readResourceOperation.ID) {
		startFetch(resourceListKind, &current.lists.resources)
		startFetch(templateListKind, &current.lists.templates)
	}
	if offered.Prompts != nil && isAllowed(s.Config, getPromptOperation.ID) {
		startFetch(promptListKind, &current.lists.prompts)
	}
	fetches.Wait()
}

// applyTTL moves expiresAt forward to when list expires.
func (l *serverLists) applyTTL(list *itemList, announcesChanges bool) {
	if !list.hasTTL || list.ttl == 0 && announcesChanges {
		return
	}
	expiresAt := time.Now().Add(max(cmp.Or(list.ttl, zeroListTTL), minListTTL))
	if l.expiresAt.IsZero() || expiresAt.Before(l.expiresAt) {
		l.expiresAt = expiresAt
	}
}

func (l *serverLists) getLists() []*itemList {
	return []*itemList{&l.tools, &l.resources, &l.templates, &l.prompts}
}

func (l *serverLists) computeDigest() string {
	digest := sha256.New()
	for _, list := range l.getLists() {
		fmt.Fprintln(digest, len(list.items), list.warning)
		for _, item := range list.items {
			fmt.Fprintln(digest, item.GetRaw())
		}
	}
	return string(digest.Sum(nil))
}

// catalogBuilder collects the parts of a catalog that come from the server.
type catalogBuilder struct {
	*Upstream
	result *catalog.Service
}

func (s *Upstream) buildCatalog(lists *serverLists, hasResources bool, instructions string) *catalog.Service {
	b := catalogBuilder{s, &catalog.Service{
		Name:         s.Base.Name,
		Description:  cmp.Or(s.Base.Description, catalog.SummarizeDescription(instructions)),
		Instructions: textutil.TruncateText(strings.TrimSpace(instructions), maxInstructionsBytes),
		Warnings:     slices.Clone(s.Base.Warnings),
	}}
	for _, list := range lists.getLists() {
		if list.warning != "" {
			b.addWarning("%s", list.warning)
		}
	}
	b.addTools(&lists.tools)
	if hasResources {
		b.addResources(lists.resources.items, lists.templates.items)
	}
	b.addPrompts(lists.prompts.items)
	b.checkAllowedNames(&lists.tools)
	return mergeLocalFiles(b.result, s.Base)
}

func (b catalogBuilder) addWarning(format string, args ...any) {
	b.result.Warnings = append(b.result.Warnings, strings.TrimSuffix(fmt.Sprintf(format, args...), ". "))
}

// mergeLocalFiles returns server with the skills and entries of base in place of any earlier local ones.
// A local skill takes precedence over a prompt with its id.
func mergeLocalFiles(server, base *catalog.Service) *catalog.Service {
	merged := &catalog.Service{
		Name: server.Name, Description: server.Description, Instructions: server.Instructions,
		Operations: server.Operations, Warnings: server.Warnings,
		Skills: slices.Clip(base.Skills), Entries: slices.Clip(base.Entries),
	}
	for _, skill := range server.Skills {
		if skill.Operation != nil && base.GetSkill(skill.ID) == nil {
			merged.Skills = append(merged.Skills, skill)
		}
	}
	for _, entry := range server.Entries {
		if entry.Operation != nil {
			merged.Entries = append(merged.Entries, entry)
		}
	}
	return merged
}

// refreshIfExpired has the lists of state read again if their ttlMs has elapsed, and returns the current state.
func (s *Upstream) refreshIfExpired(ctx context.Context, state *connectionState) *connectionState {
	if state.expiresAt.IsZero() || ctx.Err() != nil || time.Now().Before(state.expiresAt) {
		return state
	}
	select {
	case <-state.superseded:
	case <-time.After(time.Until(state.startRefresh())):
	case <-ctx.Done():
	}
	return s.state.Load()
}
