package redact

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"strings"
)

const (
	gzipSignature = "\x1f\x8b\x08"
	zipSignature  = "PK\x03"
	// maxInflatedBytes bounds how much of one archive's contents is searched.
	maxInflatedBytes = 32 << 20
)

// ContainsSecret reports whether data, or the contents of data as a gzip or ZIP archive, contains a
// secret that is redacted everywhere. It is the check for binary data, which must not be edited.
func (r Redactor) ContainsSecret(data []byte) bool {
	return len(r.matchers) > 0 && (r.containsPattern(data) || r.containsPattern(inflateArchive(data)))
}

// ContainsSecretInBase64 is ContainsSecret for the data that encoded holds.
func (r Redactor) ContainsSecretInBase64(encoded string) bool {
	if len(r.matchers) == 0 {
		return false
	}
	// Whatever precedes an invalid character is still searched.
	data, _ := io.ReadAll(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	return r.ContainsSecret(data) || r.containsPattern([]byte(encoded))
}

func (r Redactor) containsPattern(data []byte) bool { return len(r.findSpans(data, false, 0)) > 0 }

// inflateArchive returns the concatenated contents of a gzip or ZIP archive, as far as they can be read, or nil.
func inflateArchive(data []byte) []byte {
	var contents bytes.Buffer
	appendContents := func(file io.ReadCloser, err error) {
		if err == nil {
			_, _ = io.CopyN(&contents, file, int64(maxInflatedBytes-contents.Len()))
			_ = file.Close()
		}
	}
	if bytes.HasPrefix(data, []byte(gzipSignature)) {
		appendContents(gzip.NewReader(bytes.NewReader(data)))
	} else if bytes.HasPrefix(data, []byte(zipSignature)) {
		if archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data))); err == nil {
			for _, file := range archive.File {
				appendContents(file.Open())
			}
		}
	}
	return contents.Bytes()
}
