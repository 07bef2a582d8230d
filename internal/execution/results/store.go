package results

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"harbor/internal/apierror"
	"harbor/internal/sandbox"
	"harbor/internal/storage/store"
)

const (
	// MaxValueBytes is the maximum size of one result. In base64 it still fits in a sandbox message.
	MaxValueBytes = sandbox.MaxResultBytes

	// RequestTimeout is how long a run waits for the store.
	RequestTimeout = 10 * time.Second

	// DownloadPath precedes the id in the URL of a result.
	DownloadPath = "/results/"
	// IDPrefix begins every id.
	IDPrefix = "res_"
	// IDPattern is a regular expression for an id.
	IDPattern = IDPrefix + "[a-z2-7]{26}"

	defaultTTL        = 24 * time.Hour
	defaultQuotaBytes = 128 << 20
	maxNameBytes      = 200

	resultPrefix = "result/"
	indexPrefix  = "result-index/"
)

var idPattern = regexp.MustCompile("^" + IDPattern + "$")

// errUnknownID does not tell an unknown id from an expired one or another principal's.
var errUnknownID = apierror.New(apierror.UnknownResult,
	"no such result: the id is unknown, has expired, was evicted or is another caller's").
	WithHint("Check the id, or compute the value again.")

// Options configure a Store.
type Options struct {
	// Records holds the results. Its owner closes it.
	Records *store.EncryptedStore
	// TTL is how long a result is kept. The default is 24 hours.
	TTL time.Duration
	// QuotaBytes bounds a principal's pinned results, and separately its other ones. The default is 128 MiB.
	QuotaBytes int
	// PublicURL is the origin of download URLs. Without it they are paths, which a front end completes.
	PublicURL string
	// Log receives the causes of store failures. If it is nil they are in the errors, for an operator's command.
	Log *slog.Logger
}

// Store keeps results. It is safe for concurrent use, and any number of processes may share its records.
type Store struct{ options Options }

// NewStore does no I/O.
func NewStore(options Options) *Store {
	options.TTL = cmp.Or(options.TTL, defaultTTL)
	options.QuotaBytes = cmp.Or(options.QuotaBytes, defaultQuotaBytes)
	return &Store{options}
}

// FormatURL returns the download URL of the result id.
func (s *Store) FormatURL(id string) string { return s.options.PublicURL + DownloadPath + id }

// SaveResult stores a value that the gateway keeps for principalID. name is the file name of its download.
// At the quota it evicts the oldest results that SaveResult stored for that principal.
func (s *Store) SaveResult(ctx context.Context, principalID, name string, value Value) (id string, err error) {
	metadata, err := s.writeResult(ctx, principalID, Metadata{Name: name}, value)
	return metadata.ID, err
}

// SavePinnedResult stores a value until it expires or is deleted. At the quota it fails and evicts nothing.
func (s *Store) SavePinnedResult(ctx context.Context, principalID, name string, value Value) (Metadata, error) {
	return s.writeResult(ctx, principalID, Metadata{Name: name, IsPinned: true}, value)
}

func (s *Store) writeResult(
	ctx context.Context, principalID string, metadata Metadata, value Value,
) (Metadata, error) {
	if err := validateName(metadata.Name); err != nil {
		return Metadata{}, err
	}
	if limit := min(MaxValueBytes, s.options.QuotaBytes); len(value.Data) > limit {
		return Metadata{}, apierror.New(apierror.SizeLimit,
			"the value is %d bytes, and a stored result is limited to %d", len(value.Data), limit).
			WithHint("Save it in parts.")
	}
	metadata.ID, metadata.SizeBytes = IDPrefix+strings.ToLower(rand.Text()[:26]), len(value.Data)
	metadata.ExpiresAt = time.Now().Add(s.options.TTL).UTC()
	write, err := s.options.Records.EncryptChange(
		resultPrefix+metadata.ID, nil, Result{metadata, principalID, value}, s.options.TTL)
	if err != nil {
		return Metadata{}, s.wrapStoreError(err)
	}
	err = s.updateIndex(ctx, principalID, func(entries *index) ([]store.Change, error) {
		evictions, err := entries.addEntry(metadata, s.options.QuotaBytes)
		return append(evictions, write), err
	})
	if err != nil {
		return Metadata{}, err
	}
	return metadata, nil
}

func validateName(name string) error {
	isForbidden := func(r rune) bool { return r == '/' || r == '\\' || unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
	if strings.Trim(name, ". ") == "" || len(name) > maxNameBytes || !utf8.ValidString(name) ||
		strings.ContainsFunc(name, isForbidden) {
		return apierror.New(apierror.InvalidArguments, "the result's name %.100q is not a file name", name).
			WithHint(`Use 1 to %d bytes without slashes or control characters, such as "orders.csv".`, maxNameBytes)
	}
	return nil
}

// GetResult returns the result id, if it belongs to principalID.
func (s *Store) GetResult(ctx context.Context, principalID, id string) (*Result, error) {
	result, err := s.GetResultAsAdmin(ctx, id)
	if err == nil && result.PrincipalID != principalID {
		return nil, errUnknownID
	}
	return result, err
}

// GetResultAsAdmin returns the result id, whichever principal it belongs to.
func (s *Store) GetResultAsAdmin(ctx context.Context, id string) (*Result, error) {
	if !idPattern.MatchString(id) {
		return nil, errUnknownID
	}
	var result Result
	ciphertext, err := s.options.Records.ReadValue(ctx, resultPrefix+id, &result)
	if err != nil {
		return nil, s.wrapStoreError(err)
	}
	if ciphertext == nil || time.Now().After(result.Metadata.ExpiresAt) {
		return nil, errUnknownID
	}
	return &result, nil
}

// ListResults describes the results of principalID, oldest first.
func (s *Store) ListResults(ctx context.Context, principalID string) ([]Metadata, error) {
	entries, _, err := s.readIndex(ctx, principalID)
	return entries, err
}

// DeleteResult deletes the result id, if it belongs to principalID.
func (s *Store) DeleteResult(ctx context.Context, principalID, id string) error {
	return s.updateIndex(ctx, principalID, func(entries *index) ([]store.Change, error) {
		return entries.removeEntry(id)
	})
}

func (s *Store) wrapStoreError(err error) error {
	if errors.Is(err, store.ErrUnreadable) {
		return apierror.New(apierror.UnknownResult, "the result is not available: %w", err)
	}
	unavailable := apierror.New(apierror.StoreUnavailable, "the store is unavailable: %w", err).
		WithHint("Try again when the store that HARBOR_STORE names is back").WithRetryable(true)
	if s.options.Log == nil {
		return unavailable
	}
	// A driver's error names the server and its user, which scripts must not see.
	s.options.Log.Warn("the store is unavailable for results", "error", err)
	return unavailable.WithMessage("the store is unavailable; the gateway's log has the cause")
}
