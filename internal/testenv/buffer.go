package testenv

import (
	"strings"
	"sync"
)

// SyncBuffer collects text, and is safe for concurrent use.
type SyncBuffer struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (b *SyncBuffer) Write(data []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(data)
}

func (b *SyncBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.String()
}
