package execution

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"harbor/internal/apierror"
	"harbor/internal/apierror/wire"
	"harbor/internal/jsontree"
	"harbor/internal/sandbox"
	"harbor/internal/service/discovery"
)

// The topics of the messages that toolset/js/prelude.js sends.
const (
	topicCall    = "call"
	topicRequest = "request"
	topicBudget  = "budget"
	topicAttach  = "attach"
	topicHelp    = "help"
	topicNames   = "names"
	topicSkill   = "skill"
)

const maxAttachmentBytes = 16 << 20

var booleans = map[bool]jsontree.Value{true: jsontree.MustParse("true"), false: jsontree.MustParse("false")}

// HandleMessage implements sandbox.Host.
func (r *run) HandleMessage(message sandbox.Message) (jsontree.Value, error) {
	if r.journal.IsReplaying() {
		recorded, err := r.journal.ReplayMessage(message)
		if err == nil {
			_, _, err = r.applyCommand(message)
		}
		return recorded, err
	}
	response, isCommand, err := r.applyCommand(message)
	if !isCommand {
		response, err = r.answerQuery(message)
	}
	r.journal.RecordMessage(message, response)
	return response, err
}

// applyCommand handles the messages that change the run's state, which a replay must repeat.
func (r *run) applyCommand(message sandbox.Message) (response jsontree.Value, isCommand bool, err error) {
	switch topic := message.Topic; {
	case message.ID != 0 && (topic == topicCall || topic == topicRequest):
		err = r.enqueueCall(message)
	case message.ID != 0 && topic == sandbox.TopicTimer:
		err = r.setTimer(message.ID, message.Body)
	case topic == sandbox.TopicClearTimer:
		id, _ := strconv.ParseUint(message.Body, 10, 32)
		response = booleans[r.clearTimer(uint32(id))]
	case topic == topicAttach:
		response = booleans[r.addAttachment(message.Body)]
	default:
		return response, false, nil
	}
	return response, true, err
}

// answerQuery handles the messages that only read. Those about the catalog get {value} or {error}.
func (r *run) answerQuery(message sandbox.Message) (jsontree.Value, error) {
	var value any
	var err error
	switch message.Topic {
	case topicBudget:
		return jsontree.ParseJSON(fmt.Appendf(nil, `{"callsLeft":%d,"msLeft":%d}`,
			max(0, r.budget.getCallLimit()-len(r.calls)), max(0, time.Until(r.deadline).Milliseconds())))
	case topicHelp:
		value, err = discovery.GetHelp(r.ctx, r.View, r.ResultStyle, message.Name, message.Body)
	case topicNames:
		value, err = discovery.ListNames(r.ctx, r.View, message.Name, message.Body)
	case topicSkill:
		value, err = discovery.ReadSkill(r.ctx, r.View, message.Name)
	case topicScript:
		value, err = discovery.ReadScript(r.ctx, r.View, message.Name)
	case topicSaveResult, topicGetResult, topicListResults, topicDeleteResult:
		value, err = r.answerResultQuery(message)
	default:
		return jsontree.Value{}, apierror.New(apierror.ScriptRuntime,
			"the script sent a message with the unknown topic %.100q", message.Topic)
	}
	response := map[string]any{"value": value}
	if err != nil {
		response = map[string]any{"error": wire.NewFailure(apierror.FromError(err, apierror.UpstreamFailure))}
	}
	return jsontree.ParseJSON([]byte(jsontree.MustEncode(response)))
}

func (r *run) addAttachment(block string) bool {
	if r.attachmentBytes+len(block) > maxAttachmentBytes {
		return false
	}
	r.attachmentBytes += len(block)
	r.attachments = append(r.attachments, block)
	return true
}

// GetTime implements sandbox.Host.
func (r *run) GetTime() int64 { return r.journal.ReadClock(r.getScriptTime().UnixMilli()) }

// WaitForEvent implements sandbox.Host. Calls start here, between the script's turns, so that those made
// together share one approval.
func (r *run) WaitForEvent(ctx context.Context, returned bool) (sandbox.Event, error) {
	defer r.budget.endWait(r.budget.beginWait())
	if r.journal.IsReplaying() {
		return r.replayEvent()
	}
	if r.unknownWrite != nil {
		return sandbox.Event{}, newUnknownWriteError(r.unknownWrite)
	}
	for {
		if r.budget.isJob {
			if err := r.reportJobProgress(); err != nil {
				return sandbox.Event{}, err
			}
		}
		if ctx.Err() == nil && len(r.queued) > 0 {
			if err := r.dispatchCalls(); err != nil {
				return sandbox.Event{}, err
			}
		}
		switch {
		case ctx.Err() != nil:
			return sandbox.Event{}, context.Cause(ctx)
		case len(r.undelivered) > 0:
			return r.deliverEvent(), nil
		case r.inFlightCount == 0 && len(r.timers) == 0:
			return sandbox.Event{}, nil
		case r.inFlightCount == 0 && returned:
			return r.skipToNextTimer(), nil
		}
		var timerDue <-chan time.Time
		if len(r.timers) > 0 {
			timerDue = time.After(time.Until(r.timers[0].due))
		}
		select {
		case c := <-r.completed:
			if err := r.completeCall(c); err != nil {
				return sandbox.Event{}, err
			}
		case <-timerDue:
			return r.fireTimer(), nil
		case <-ctx.Done():
			return sandbox.Event{}, context.Cause(ctx)
		}
	}
}

func (r *run) deliverEvent() sandbox.Event {
	c := r.undelivered[0]
	r.undelivered = r.undelivered[1:]
	event := c.event
	c.event = sandbox.Event{} // frees the response
	r.journal.RecordDelivery(event.ID)
	return event
}
