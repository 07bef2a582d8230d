// Package redisclient holds what the cache and the store both need of a Redis or Valkey client.
package redisclient

import (
	"fmt"
	"sync"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

// The library would print every failed dial to stderr, bypassing Harbor's log.
var disableLogging = sync.OnceFunc(logging.Disable)

// ParseOptions reads the URL that came from the named variable.
func ParseOptions(variable, url string) (*redis.Options, error) {
	options, err := redis.ParseURL(url)
	if err != nil {
		// The parser's error quotes the URL, password included.
		return nil, fmt.Errorf("%s is not a valid Redis URL; "+
			"write redis://[user:password@]host:port[/db], or rediss:// for TLS", variable)
	}
	disableLogging()
	// A SET NX or a compare-and-swap that is retried after a lost response would conflict with itself.
	options.MaxRetries = -1
	options.DialerRetries = 1
	options.ContextTimeoutEnabled = true
	options.DisableIdentity = true
	options.Protocol = 2
	return options, nil
}
