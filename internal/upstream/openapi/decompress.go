package openapi

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/net/html/charset"

	"harbor/internal/upstream"
)

const (
	maxContentCodings = 4
	// maxZstdWindowBytes is the limit that RFC 9659 sets for HTTP.
	maxZstdWindowBytes = 8 << 20
)

var errUnknownCoding = errors.New("unknown Content-Encoding")

// identityCodings are values of Content-Encoding that servers send with an uncompressed body.
var identityCodings = []string{"", "identity", "none", "binary", "chunked", "aws-chunked"}

// decompressBody undoes the codings in contentEncoding, last first. With io.ErrUnexpectedEOF or
// upstream.ErrTooLarge, it also returns the output so far.
func decompressBody(body []byte, contentEncoding string, limit int64) ([]byte, error) {
	codings := strings.Split(strings.ToLower(contentEncoding), ",")
	if len(codings) > maxContentCodings {
		return nil, errUnknownCoding
	}
	for _, coding := range slices.Backward(codings) {
		coding = strings.TrimSpace(coding)
		// Some servers put their charset in this header.
		if encoding, _ := charset.Lookup(coding); encoding != nil || slices.Contains(identityCodings, coding) {
			continue
		}
		reader, err := newDecompressor(coding, body)
		if err != nil {
			return nil, errors.Join(errUnknownCoding, err)
		}
		body, err = readWithinLimit(reader, limit)
		_ = reader.Close()
		if err != nil {
			return body, err
		}
	}
	return body, nil
}

func newDecompressor(coding string, body []byte) (io.ReadCloser, error) {
	switch coding {
	case "gzip", "x-gzip":
		return gzip.NewReader(bytes.NewReader(body))
	case "deflate":
		if reader, err := zlib.NewReader(bytes.NewReader(body)); err == nil {
			return reader, nil
		}
		return flate.NewReader(bytes.NewReader(body)), nil // Some servers omit the zlib wrapper.
	case "br":
		return io.NopCloser(brotli.NewReader(bytes.NewReader(body))), nil
	case "zstd":
		decoder, err := zstd.NewReader(bytes.NewReader(body),
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindowBytes))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, errUnknownCoding
}

// isTruncatedOutput reports whether decompressBody's output is the valid start of a longer body.
func isTruncatedOutput(output []byte, err error) bool {
	return errors.Is(err, upstream.ErrTooLarge) || errors.Is(err, io.ErrUnexpectedEOF) && len(output) > 0
}
