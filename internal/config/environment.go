package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// environment reads typed variables and collects their errors. An
// empty variable counts as unset.
type environment struct {
	lookup func(string) (string, bool)
	errs   []error
}

func (e *environment) addError(name string, err error) {
	if err != nil {
		e.errs = append(e.errs, fmt.Errorf("%s: %w", name, err))
	}
}

func (e *environment) getString(name string) string {
	value, _ := e.lookup(name)
	return strings.TrimSpace(value)
}

func (e *environment) getList(name string) []string {
	return strings.FieldsFunc(e.getString(name), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

func (e *environment) getInt(name, bounds string, fallback int) int {
	if e.getString(name) == "" {
		return fallback
	}
	n, err := parseIntInRange(e.getString(name), bounds)
	e.addError(name, err)
	return n
}

func (e *environment) getDuration(name string, fallback int) time.Duration {
	return FromMilliseconds(e.getInt(name, "1,", fallback))
}

func (e *environment) getBool(name string, fallback bool) bool {
	value, err := strconv.ParseBool(cmp.Or(e.getString(name), strconv.FormatBool(fallback)))
	if err != nil {
		e.addError(name, errors.New("must be true or false"))
	}
	return value
}

func (e *environment) getEnum(name, fallback string, allowed ...string) string {
	value := strings.ToLower(e.getString(name))
	if value == "" {
		return fallback
	}
	e.addError(name, checkEnum(value, allowed))
	return value
}

func (e *environment) getURL(name string) string {
	if e.getString(name) != "" {
		e.addError(name, CheckURL(e.getString(name)))
	}
	return e.getString(name)
}

func (e *environment) getCache(prefix, kind string) Cache {
	return Cache{
		Type:     kind,
		Variable: func(name string) string { return e.getString(prefix + name) },
		RedisURL: cmp.Or(e.getString(prefix+"REDIS_URL"), e.getString("REDIS_URL"), "redis://127.0.0.1:6379"),
		Memcache: Memcache{
			Host:    cmp.Or(e.getString(prefix+"MEMCACHE_HOST"), "127.0.0.1"),
			Port:    e.getInt(prefix+"MEMCACHE_PORT", "1,65535", 11211),
			Timeout: e.getDuration(prefix+"MEMCACHE_TIMEOUT_MS", 0),
		},
		Couchbase: Couchbase{
			Host:     cmp.Or(e.getString(prefix+"CB_HOST"), "127.0.0.1"),
			Port:     e.getInt(prefix+"CB_PORT", "1,65535", 0),
			Bucket:   e.getString(prefix + "CB_BUCKET"),
			Username: e.getString(prefix + "CB_USERNAME"),
			Password: e.getString(prefix + "CB_PASSWORD"),
			Timeout:  e.getDuration(prefix+"CB_TIMEOUT_MS", 0),
		},
	}
}

// CheckURL accepts an absolute http or https URL. Its error does not quote it.
func CheckURL(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return errors.New("must be a URL that starts with http:// or https://")
	}
	return nil
}
