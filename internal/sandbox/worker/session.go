package worker

import (
	"context"
	"fmt"
	"sync"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/sandbox"
)

const (
	// stopTimeout is how long a stopped worker has to send its console output.
	stopTimeout = 25 * time.Millisecond
	// maxWorkerPacketBytes allows for the growth of a message that is quoted again.
	maxWorkerPacketBytes = 3 * sandbox.MaxMessageBytes
)

// session is the parent's state of one run in a worker.
type session struct {
	*process
	job           *sandbox.Job
	host          sandbox.Host
	memory        sandbox.MemoryBudget
	reservedBytes int64
	writeMutex    sync.Mutex
}

// RunJob runs job in a new worker. The worker may be compromised, so each of its
// packets is bounded, and goes to host like any script's message.
func (l *Launcher) RunJob(ctx context.Context, job *sandbox.Job, host sandbox.Host) (sandbox.Output, error) {
	p, err := l.acquireProcess()
	if err != nil {
		return sandbox.Output{}, apierror.New(apierror.CapacityExceeded,
			"the script's process could not start: %w", err).WithRetryable(true)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	s := session{process: p, job: job, host: host, memory: l.memory}
	defer func() {
		cancel(nil)
		l.memory.ReleaseMemory(s.reservedBytes)
		go func() {
			p.killProcess()
			l.refillSpares()
		}()
	}()
	context.AfterFunc(ctx, func() {
		time.AfterFunc(stopTimeout, func() { _ = p.cmd.Process.Kill() })
		_ = s.sendPacket(parentPacket{ShouldStop: true})
	})

	err = s.sendPacket(parentPacket{Job: job})
	for err == nil {
		var packet workerPacket
		if err = readPacket(p.stdout, &packet, maxWorkerPacketBytes); err != nil {
			break
		}
		if packet.Output != nil {
			return s.decodeResult(ctx, packet)
		}
		if ctx.Err() != nil {
			continue
		}
		if response, requestErr := s.handleRequest(ctx, packet); requestErr != nil {
			cancel(requestErr)
		} else {
			err = s.sendPacket(response)
		}
	}
	if ctx.Err() != nil {
		return sandbox.Output{}, context.Cause(ctx)
	}
	return sandbox.Output{}, apierror.New(apierror.ScriptRuntime,
		"the script's process ended without a result: %w", err)
}

func (s *session) sendPacket(packet parentPacket) error {
	s.writeMutex.Lock()
	defer s.writeMutex.Unlock()
	return writePacket(s.stdin, packet)
}

func (s *session) handleRequest(ctx context.Context, request workerPacket) (response parentPacket, err error) {
	maxReservedBytes := 2*int64(s.job.MemoryBytes) + sandbox.SmallHeapBytes
	switch additionalBytes := request.ReserveBytes; {
	case request.Message != nil:
		response.Result, err = s.host.HandleMessage(*request.Message)
	case request.WaitForEvent != nil:
		response.Event, err = s.host.WaitForEvent(ctx, *request.WaitForEvent)
	case request.GetTime:
		response.Time = s.host.GetTime()
	case additionalBytes <= 0 || additionalBytes > maxReservedBytes:
		err = fmt.Errorf("the script's process requested %d bytes; expected 1 to %d", additionalBytes, maxReservedBytes)
	case s.memory.ReserveMemory(additionalBytes, sandbox.SmallHeapBytes+s.reservedBytes+additionalBytes):
		s.reservedBytes += additionalBytes
	default:
		err = sandbox.NewCapacityError()
	}
	return response, err
}

func (s *session) decodeResult(ctx context.Context, packet workerPacket) (sandbox.Output, error) {
	output := *packet.Output
	for _, text := range []*sandbox.Text{&output.Result, &output.Console} {
		text.Head = sandbox.TruncateOutput(text.Head, s.job.OutputBytes)
	}
	switch {
	case ctx.Err() != nil:
		return output, context.Cause(ctx)
	case packet.Err != nil:
		return output, packet.Err.Failure.ToError().WithKind(packet.Err.Kind)
	default:
		return output, nil
	}
}
