package schema

import (
	"encoding/base64"
	"errors"
	"strings"

	"harbor/internal/jsontree"
)

// BlobKey marks bytes within a script's arguments, which are otherwise JSON:
// {"$harborBytes": base64, "name"?: string, "type"?: string}.
const BlobKey = "$harborBytes"

// Blob is a Uint8Array, ArrayBuffer, Blob or File that a script passed.
type Blob struct {
	Bytes      []byte
	Name, Type string
}

// IsBlob reports whether v is an encoded Blob.
func IsBlob(v jsontree.Value) bool { return v.GetMember(BlobKey).GetKind() == jsontree.String }

// ReadBlob decodes a value for which IsBlob holds.
func ReadBlob(v jsontree.Value) (Blob, error) {
	data, err := base64.StdEncoding.DecodeString(v.GetMember(BlobKey).GetText())
	return Blob{Bytes: data, Name: v.GetMember("name").GetText(), Type: v.GetMember("type").GetText()}, err
}

// HasBlob reports whether v, or anything within it, is an encoded Blob.
func HasBlob(v jsontree.Value) bool {
	return hasMatchingBlob(v, func(jsontree.Value) bool { return true })
}

var errMalformedBlob = errors.New("the key " + BlobKey + " is reserved, " +
	"and an object that has it does not hold bytes; pass a Uint8Array, Blob or File, or rename the key")

// CheckBlobs rejects an object that has BlobKey, but would lose data if it were sent as bytes.
func CheckBlobs(v jsontree.Value) error {
	if hasMatchingBlob(v, isMalformedBlob) {
		return errMalformedBlob
	}
	return nil
}

func isMalformedBlob(blob jsontree.Value) bool {
	for key := range blob.IterateMembers() {
		if key != BlobKey && key != "name" && key != "type" {
			return true
		}
	}
	return !isBase64(blob.GetMember(BlobKey).GetText())
}

// isBase64 validates padded standard base64 without allocating the decoded bytes.
func isBase64(text string) bool {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	padding := strings.TrimLeft(text, alphabet)
	return len(text)%4 == 0 && (padding == "" || padding == "=" || padding == "==")
}

// hasMatchingBlob walks v only if its text could contain BlobKey, literally or with escapes.
func hasMatchingBlob(v jsontree.Value, match func(jsontree.Value) bool) bool {
	return (strings.Contains(v.GetRaw(), BlobKey) || strings.Contains(v.GetRaw(), `\u00`)) && findBlob(v, match)
}

func findBlob(v jsontree.Value, match func(jsontree.Value) bool) bool {
	if IsBlob(v) {
		return match(v)
	}
	for item := range v.IterateItems() {
		if findBlob(item, match) {
			return true
		}
	}
	for _, member := range v.IteratePairs() {
		if findBlob(member, match) {
			return true
		}
	}
	return false
}

// EncodeBlobsAsBase64 returns v's JSON with each Blob as a base64 string.
func EncodeBlobsAsBase64(v jsontree.Value) string {
	if !HasBlob(v) {
		return v.GetRaw()
	}
	return string(appendWithBase64(nil, v))
}

func appendWithBase64(dst []byte, v jsontree.Value) []byte {
	if IsBlob(v) {
		v = v.GetMember(BlobKey)
	}
	text, comma := v.GetRaw(), ""
	if v.GetKind() != jsontree.Array && v.GetKind() != jsontree.Object {
		return append(dst, text...)
	}
	dst = append(dst, text[0])
	for item := range v.IterateItems() {
		dst, comma = appendWithBase64(append(dst, comma...), item), ","
	}
	for key, member := range v.IteratePairs() {
		dst, comma = appendWithBase64(append(dst, comma+key.GetRaw()+":"...), member), ","
	}
	return append(dst, text[len(text)-1])
}
