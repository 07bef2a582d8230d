package worker

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"

	"harbor/internal/apierror"
	"harbor/internal/apierror/wire"
	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
)

// A frame is a big-endian 32-bit length and that many bytes. A packet is JSON
// in one or more frames, of which all but the last have continuationFlag set.
const (
	maxFrameBytes    = 4 << 20
	continuationFlag = 1 << 31
)

// workerPacket is what a worker sends: one request to its parent, or its result.
type workerPacket struct {
	Message *sandbox.Message `json:"message,omitzero"`
	// WaitForEvent holds whether the script has returned.
	WaitForEvent *bool `json:"waitForEvent,omitzero"`
	GetTime      bool  `json:"getTime,omitzero"`
	ReserveBytes int64 `json:"reserveBytes,omitzero"`

	Output *sandbox.Output `json:"output,omitzero"`
	Err    *workerError    `json:"err,omitzero"`
}

// workerError is an apierror.Error in transit. Both processes run one binary, so they agree on kinds.
type workerError struct {
	Kind    apierror.Kind `json:"kind"`
	Failure wire.Failure  `json:"failure"`
}

// parentPacket is a worker's job, or the response to its last request.
type parentPacket struct {
	Job    *sandbox.Job   `json:"job,omitzero"`
	Result jsontree.Value `json:"result,omitzero"`
	Event  sandbox.Event  `json:"event,omitzero"`
	Time   int64          `json:"time,omitzero"`
	// ShouldStop ends the run; the worker may still send its output.
	ShouldStop bool `json:"shouldStop,omitzero"`
}

func writePacket(w io.Writer, packet any) error {
	payload, err := json.Marshal(packet, jsontree.Lenient)
	for hasMore := true; hasMore && err == nil; {
		size := min(len(payload), maxFrameBytes)
		header := uint32(size)
		if hasMore = size < len(payload); hasMore {
			header |= continuationFlag
		}
		frame := binary.BigEndian.AppendUint32(make([]byte, 0, 4+size), header)
		_, err = w.Write(append(frame, payload[:size]...))
		payload = payload[size:]
	}
	return err
}

// readPacket rejects an oversized frame or packet before reading it.
func readPacket(r *bufio.Reader, packet any, limit int) error {
	var payload bytes.Buffer
	for hasMore := true; hasMore; {
		var header uint32
		if err := binary.Read(r, binary.BigEndian, &header); err != nil {
			return err
		}
		size := int(header &^ continuationFlag)
		hasMore = header&continuationFlag != 0
		switch {
		case size > maxFrameBytes || payload.Len()+size > limit:
			return fmt.Errorf("a frame of %d bytes is too long: the limits are %d per frame and %d per packet",
				size, maxFrameBytes, limit)
		case size == 0:
			return errors.New("a frame is empty")
		}
		if _, err := io.CopyN(&payload, r, int64(size)); err != nil {
			return err
		}
	}
	return json.Unmarshal(payload.Bytes(), packet, jsontree.Lenient)
}
