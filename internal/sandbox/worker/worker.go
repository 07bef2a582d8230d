package worker

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"

	"harbor/internal/apierror"
	"harbor/internal/apierror/wire"
	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
	"harbor/internal/sandbox/quickjs"
)

// workerFlag starts a worker. It reads frames from the descriptor that the flag names,
// which is standard input, and writes frames to standard output.
const workerFlag = "--worker-fd"

// RunWorker runs one job for a parent Launcher if args, the program's own, start with workerFlag.
// A program that runs scripts calls it before anything else.
func RunWorker(args []string) (exitCode int, isWorker bool) {
	if len(args) != 4 || args[1] != workerFlag {
		return 0, false
	}
	if err := serveJob(args[3]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1, true
	}
	return 0, true
}

func serveJob(cacheDir string) error {
	parent := &parentClient{packets: make(chan parentPacket, 1), output: os.Stdout}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go parent.readPackets(cancel)

	engine, err := quickjs.NewEngine(
		quickjs.Options{CacheDir: cacheDir, Memory: parent, IsKillable: true, Log: slog.New(slog.DiscardHandler)})
	if err == nil {
		err = restrictProcess()
	}
	if err != nil {
		return err
	}
	job := (<-parent.packets).Job
	if job == nil {
		return errors.New("the parent sent no job")
	}
	output, err := engine.RunJob(ctx, job, parent)
	result := workerPacket{Output: &output}
	if err != nil {
		failure := apierror.FromError(err, apierror.ScriptRuntime)
		result.Err = &workerError{failure.GetKind(), wire.NewFailure(failure)}
	}
	return writePacket(parent.output, result)
}

// parentClient is a worker's sandbox.Host and sandbox.MemoryBudget.
type parentClient struct {
	packets       chan parentPacket
	output        io.Writer
	reservedBytes int64
}

// readPackets exits the process when standard input closes, so that no worker outlives its parent.
func (p *parentClient) readPackets(cancel func()) {
	for reader := bufio.NewReader(os.Stdin); ; {
		var packet parentPacket
		if readPacket(reader, &packet, math.MaxInt32) != nil {
			os.Exit(1)
		}
		if packet.ShouldStop {
			cancel()
			close(p.packets)
			_, _ = io.Copy(io.Discard, reader)
			os.Exit(1)
		}
		p.packets <- packet
	}
}

func (p *parentClient) sendRequest(request workerPacket) (parentPacket, error) {
	if err := writePacket(p.output, request); err != nil {
		return parentPacket{}, err
	}
	response, isOpen := <-p.packets
	if !isOpen {
		return response, context.Canceled
	}
	return response, nil
}

func (p *parentClient) HandleMessage(message sandbox.Message) (jsontree.Value, error) {
	response, err := p.sendRequest(workerPacket{Message: &message})
	return response.Result, err
}

func (p *parentClient) WaitForEvent(_ context.Context, hasReturned bool) (sandbox.Event, error) {
	response, err := p.sendRequest(workerPacket{WaitForEvent: &hasReturned})
	return response.Event, err
}

func (p *parentClient) GetTime() int64 {
	response, _ := p.sendRequest(workerPacket{GetTime: true}) // after an error, the next tick aborts the run
	return response.Time
}

// ReserveMemory reserves from the parent's budget, a few megabytes at a time.
func (p *parentClient) ReserveMemory(_, heapBytes int64) bool {
	if heapBytes <= sandbox.SmallHeapBytes+p.reservedBytes {
		return true
	}
	additionalBytes := heapBytes - p.reservedBytes
	_, err := p.sendRequest(workerPacket{ReserveBytes: additionalBytes})
	p.reservedBytes += additionalBytes
	return err == nil
}

// ReleaseMemory does nothing: the parent releases the reservation when the run ends.
func (p *parentClient) ReleaseMemory(int64) {}
