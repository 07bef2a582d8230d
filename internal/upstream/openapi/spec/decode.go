package spec

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json/jsontext"
	"errors"
	"io"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"harbor/internal/jsontree"
)

// decodeDocument reads one file, of about size bytes, as JSON.
func (b *budget) decodeDocument(name string, r io.Reader, size int64) (jsontree.Value, error) {
	data, err := b.readText(r, size)
	if err != nil {
		return jsontree.Value{}, err
	}
	ext := path.Ext(strings.TrimSuffix(name, ".gz"))
	if ext == ".md" {
		return jsontree.ParseJSON(jsontree.AppendString(nil, strings.ReplaceAll(string(data), "\r\n", "\n")))
	}
	if ext == ".json" || bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		// YAML can start with a brace too.
		if doc, err := decodeJSON(data); err == nil || ext == ".json" || isFatalError(err) {
			return doc, err
		}
	}
	return b.decodeYAML(data)
}

func (b *budget) readText(r io.Reader, size int64) ([]byte, error) {
	remainingBytes := int64(MaxBytes - b.bytes)
	if size > remainingBytes {
		return nil, errTooLarge
	}
	// The outer limit ends a gzip stream that never yields anything.
	buffered := bufio.NewReaderSize(io.LimitReader(r, remainingBytes+1), 512)
	r = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		var err error
		if r, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	}
	r = transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	data := bytes.NewBuffer(make([]byte, 0, max(size, 0)+bytes.MinRead))
	n, err := data.ReadFrom(io.LimitReader(r, remainingBytes+1))
	if n > remainingBytes {
		return nil, errTooLarge
	}
	b.bytes += int(n)
	if err != nil {
		return nil, fatalError{err}
	}
	return data.Bytes(), nil
}

// decodeJSON drops any indentation, which is half of a typical spec.
func decodeJSON(data []byte) (jsontree.Value, error) {
	if bytes.Contains(bytes.TrimSpace(data), []byte("\n")) {
		// An encoder writes straight into a Buffer that has room, where Compact would grow a copy.
		out := bytes.NewBuffer(make([]byte, 0, len(data)+1))
		if jsontext.NewEncoder(out, jsontree.Lenient).WriteValue(data) == nil {
			if doc, err := parseGeneratedJSON(out.Bytes()); err == nil {
				return doc, nil
			}
		}
	}
	// Only the text as it was saved gives the line of an error.
	doc, err := jsontree.ParseJSON(data)
	if syntax, ok := errors.AsType[*jsontree.SyntaxError](err); ok &&
		strings.Contains(syntax.Err.Error(), "levels deep") {
		err = fatalError{err}
	}
	return doc, err
}
