package app

import (
	"context"
	"errors"
	"log/slog"

	"harbor/internal/config"
	"harbor/internal/execution"
	"harbor/internal/execution/approval"
	"harbor/internal/execution/checkpoint"
	"harbor/internal/execution/results"
	"harbor/internal/storage/statedir"
	"harbor/internal/storage/store"
)

// Storage is a gateway's store and what is built on it. A command that needs no services opens it alone.
type Storage struct {
	Approvals approval.Service
	Results   *results.Store

	store       store.Store
	records     *store.EncryptedStore
	checkpoints *checkpoint.Store
}

// OpenStorage returns the store that settings name. It connects on first use. log is as in checkpoint.Options.
func OpenStorage(settings *config.Settings, state *statedir.Directory, log *slog.Logger) (*Storage, error) {
	backend, err := store.OpenStore(settings.Store, state.GetPath)
	if err != nil {
		return nil, err
	}
	s := &Storage{store: backend, records: store.NewEncryptedStore(backend, state.GetSecretKey)}
	s.checkpoints = checkpoint.NewStore(checkpoint.Options{Records: s.records, TTL: settings.ApprovalTTL, Log: log})
	s.Approvals = approval.Service{Checkpoints: s.checkpoints}
	s.Results = results.NewStore(results.Options{
		Records: s.records, TTL: settings.ResultTTL, QuotaBytes: settings.ResultQuotaMB << 20,
		PublicURL: settings.PublicURL, Log: log,
	})
	return s, nil
}

// CheckConfig fails if the store's configuration is unsafe. An unreachable store is not an error:
// it may recover, and it is checked again before each write.
func (s *Storage) CheckConfig(ctx context.Context) error {
	if err := s.store.CheckConfig(ctx); errors.Is(err, store.ErrUnsafeConfig) {
		return err
	}
	return nil
}

// NewExecutor returns an executor on this store. It runs scripts once its Sandbox is set.
func (s *Storage) NewExecutor() *execution.Executor {
	return &execution.Executor{Checkpoints: s.checkpoints, Records: s.records, Results: s.Results}
}

// Close closes the store.
func (s *Storage) Close() error { return s.store.Close() }
