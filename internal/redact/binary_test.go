package redact

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"io"
	"strings"
	"testing"
)

func TestContainsSecretSearchesArchives(t *testing.T) {
	const secret = "k3x9Qm7ZtR2vLw41"
	redactor := New(Secret{Value: secret})
	for text, expected := range map[string]bool{secret: true, "no secret": false} {
		var gzipData, zipData bytes.Buffer
		gzipWriter, zipWriter := gzip.NewWriter(&gzipData), zip.NewWriter(&zipData)
		entry, err := zipWriter.Create("app.log")
		if err == nil {
			_, err = io.WriteString(io.MultiWriter(gzipWriter, entry), strings.Repeat("log line\n", 500)+text)
		}
		if err := errors.Join(err, gzipWriter.Close(), zipWriter.Close()); err != nil {
			t.Fatal(err)
		}
		for format, data := range map[string][]byte{"gzip": gzipData.Bytes(), "zip": zipData.Bytes()} {
			if bytes.Contains(data, []byte(secret)) {
				t.Fatalf("the %s data is not compressed", format)
			}
			encoded := base64.StdEncoding.EncodeToString(data)
			if redactor.ContainsSecret(data) != expected || redactor.ContainsSecretInBase64(encoded) != expected {
				t.Errorf("%s with %q: expected %t", format, text, expected)
			}
		}
	}
}
