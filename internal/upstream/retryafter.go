package upstream

import (
	"net/http"
	"strconv"
	"time"
)

// ParseRetryAfter returns the delay that response asks for, or zero. response may be nil.
func ParseRetryAfter(response *Response) time.Duration {
	if response == nil {
		return 0
	}
	value := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if when, err := http.ParseTime(value); err == nil {
		return time.Until(when)
	}
	return 0
}
