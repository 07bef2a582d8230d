package telemetry

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAsyncWriterCountsDroppedLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, stream := io.Pipe()
		writer := NewAsyncLogWriter(stream)
		const lineCount = 20_000
		line := strings.Repeat("x", 999) + "\n"
		for range lineCount {
			fmt.Fprint(writer, line)
		}
		go func() {
			writer.Close()
			stream.Close()
		}()
		output, _ := io.ReadAll(reader)
		writtenCount := strings.Count(string(output), line)
		expected := fmt.Sprintf(`"dropped":%d}`+"\n", lineCount-writtenCount)
		if writtenCount < maxBufferedBytes/len(line) || !strings.HasSuffix(string(output), expected) {
			t.Errorf("expected %d lines and then %s, actual ending %s",
				writtenCount, expected, output[len(output)-200:])
		}
	})
}

func TestAsyncWriterCloseWaitsForSlowReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, stream := io.Pipe()
		writer := NewAsyncLogWriter(stream)
		expected := strings.Repeat("record\n", 5000)
		fmt.Fprint(writer, expected)
		go func() {
			writer.Close()
			stream.Close()
		}()
		var actual strings.Builder
		for err := error(nil); err == nil; time.Sleep(stallTimeout / 2) {
			_, err = io.CopyN(&actual, reader, maxChunkBytes)
		}
		if actual.String() != expected {
			t.Errorf("read %d bytes, expected %d", actual.Len(), len(expected))
		}
	})
}
