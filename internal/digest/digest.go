// Package digest hashes lists of fields. Its output is part of several stored formats.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"slices"
)

// HashFields returns the SHA-256 of fields, each prefixed with its length so that no two lists collide.
func HashFields(fields ...string) []byte {
	hash := sha256.New()
	for _, field := range fields {
		fmt.Fprintf(hash, "%d:%s", len(field), field)
	}
	return hash.Sum(nil)
}

// HashFieldsShort returns the first 128 bits of HashFields in hexadecimal.
func HashFieldsShort(fields ...string) string { return hex.EncodeToString(HashFields(fields...)[:16]) }

// AppendHeader appends each name and value of header to fields, sorted by name.
func AppendHeader(fields []string, header http.Header) []string {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			fields = append(fields, name, value)
		}
	}
	return fields
}
