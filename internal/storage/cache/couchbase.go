package cache

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/couchbase/gocbcore/v10"

	"harbor/internal/config"
)

// binaryDocument tells Couchbase's other clients that a value is not JSON.
var binaryDocument = gocbcore.EncodeCommonFlags(gocbcore.BinaryType, gocbcore.NoCompression)

// couchbaseBackend keeps binary documents in a bucket's default collection. It uses
// the SDK's core, since the layer above that links a module that has no licence.
type couchbaseBackend struct {
	settings config.Couchbase

	mu    sync.Mutex
	agent *gocbcore.Agent
}

func newCouchbase(settings config.Cache) (backend, error) {
	if settings.Couchbase.Bucket == "" {
		return nil, errors.New("a couchbase cache needs a bucket; " +
			"set TOKEN_CACHE_CB_BUCKET or IDEMPOTENCY_CB_BUCKET")
	}
	return &couchbaseBackend{settings: settings.Couchbase}, nil
}

// getAgent does not wait for the server: the agent dials, and redials, in the background.
func (c *couchbaseBackend) getAgent() (_ *gocbcore.Agent, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.agent != nil {
		return c.agent, nil
	}
	s := c.settings
	// Without a scheme the SDK takes 8091, or no port, for the cluster's usual ports.
	address := s.Host
	if s.Port != 0 {
		address += ":" + strconv.Itoa(s.Port)
	}
	credentials := gocbcore.PasswordAuthProvider{Username: s.Username, Password: s.Password}
	options := gocbcore.AgentConfig{
		BucketName:           s.Bucket,
		UserAgent:            "harbor",
		SecurityConfig:       gocbcore.SecurityConfig{Auth: credentials},
		DefaultRetryStrategy: gocbcore.NewBestEffortRetryStrategy(nil),
	}
	if err := options.FromConnStr(address); err != nil {
		return nil, err
	}
	c.agent, err = gocbcore.CreateAgent(&options)
	return c.agent, err
}

// awaitOperation calls start, which is a method of the agent, and waits for its callback. The callback
// is called by the Deadline in options.
func (c *couchbaseBackend) awaitOperation[Options, Result any, Callback ~func(*Result, error)](
	start func(*gocbcore.Agent, Options, Callback) (gocbcore.PendingOp, error), options Options,
) (result *Result, _ error) {
	agent, err := c.getAgent()
	if err != nil {
		return nil, err
	}
	finished := make(chan error, 1)
	callback := func(operationResult *Result, err error) {
		result = operationResult
		finished <- err
	}
	if _, err := start(agent, options, callback); err != nil {
		return nil, err
	}
	switch err := <-finished; {
	case errors.Is(err, gocbcore.ErrDocumentNotFound):
		return nil, ErrMiss
	case errors.Is(err, gocbcore.ErrDocumentExists):
		return nil, errExists
	default:
		return result, err
	}
}

func (c *couchbaseBackend) newDeadline() time.Time {
	return time.Now().Add(cmp.Or(c.settings.Timeout, defaultTimeout))
}

func (c *couchbaseBackend) getBytes(_ context.Context, key string) ([]byte, error) {
	options := gocbcore.GetOptions{Key: []byte(key), Deadline: c.newDeadline()}
	result, err := c.awaitOperation((*gocbcore.Agent).Get, options)
	if err != nil {
		return nil, err
	}
	return result.Value, nil
}

func (c *couchbaseBackend) setBytes(_ context.Context, key string, value []byte, ttl time.Duration) error {
	_, err := c.awaitOperation((*gocbcore.Agent).Set, gocbcore.SetOptions{
		Key: []byte(key), Value: value, Flags: binaryDocument, Expiry: encodeExpiry(ttl), Deadline: c.newDeadline(),
	})
	return err
}

func (c *couchbaseBackend) addBytes(_ context.Context, key string, value []byte, ttl time.Duration) error {
	_, err := c.awaitOperation((*gocbcore.Agent).Add, gocbcore.AddOptions{
		Key: []byte(key), Value: value, Flags: binaryDocument, Expiry: encodeExpiry(ttl), Deadline: c.newDeadline(),
	})
	return err
}

func (c *couchbaseBackend) deleteKey(_ context.Context, key string) error {
	options := gocbcore.DeleteOptions{Key: []byte(key), Deadline: c.newDeadline()}
	if _, err := c.awaitOperation((*gocbcore.Agent).Delete, options); !errors.Is(err, ErrMiss) {
		return err
	}
	return nil
}

func (c *couchbaseBackend) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.agent == nil {
		return nil
	}
	return c.agent.Close()
}
