package worker

import (
	"bufio"
	"bytes"
	"strings"
	"testing"

	"harbor/internal/sandbox"
)

func TestPacketsSpanFramesWithinTheirLimit(t *testing.T) {
	var stream bytes.Buffer
	sent := workerPacket{Message: &sandbox.Message{Topic: "t", Body: strings.Repeat("x", 2*maxFrameBytes)}}
	if err := writePacket(&stream, sent); err != nil {
		t.Fatal(err)
	}
	var actual workerPacket
	err := readPacket(bufio.NewReader(bytes.NewReader(stream.Bytes())), &actual, 3*maxFrameBytes)
	if err != nil || *actual.Message != *sent.Message {
		t.Errorf("the packet was not read intact: %v", err)
	}
	if readPacket(bufio.NewReader(&stream), &actual, 2*maxFrameBytes) == nil {
		t.Error("a packet past the limit was read")
	}
	err = readPacket(bufio.NewReader(strings.NewReader("\x00\x40\x00\x01")), &actual, 1<<30)
	if err == nil || !strings.Contains(err.Error(), "too long") {
		t.Errorf("a frame past 4 MiB: %v", err)
	}
}

func FuzzReadPacket(f *testing.F) {
	for _, seed := range []string{
		"\x00\x00\x00\x10{\"getTime\":true}", "\x80\x00\x00\x01{\x00\x00\x00\x01}", "\x80\x00\x00\x00",
		"\x00\x00\x00\x14{\"message\":{\"id\":1}}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		var first, second workerPacket
		if readPacket(bufio.NewReader(bytes.NewReader(stream)), &first, 1<<16) != nil {
			return
		}
		var reencoded bytes.Buffer
		if err := writePacket(&reencoded, first); err != nil {
			t.Fatal(err)
		}
		err := readPacket(bufio.NewReader(&reencoded), &second, 1<<20)
		if err != nil || first.ReserveBytes != second.ReserveBytes ||
			(first.Message == nil) != (second.Message == nil) {
			t.Errorf("%+v was decoded again as %+v, %v", first, second, err)
		}
	})
}
