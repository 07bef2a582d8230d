package journal

import (
	"testing"

	"harbor/internal/sandbox"
)

func TestJournalWithRoundedNumbersReplays(t *testing.T) {
	message := sandbox.Message{ID: 1, Topic: "call",
		Body: `{"args":[1.0,-0,1e400,0.1000000000000000000001,"1.0",9007199254740993]}`}
	for storedBody, expected := range map[string]bool{
		message.Body: true,
		`{"args":[1,0,null,0.1,"1.0",9007199254740993]}`: true,
		`{"args":[1,0,null,0.1,"1.0",9007199254740992]}`: true,
		`{"args":[2,0,null,0.1,"1.0",9007199254740993]}`: false,
		`{"args":[1,0,null,0.1,"1",9007199254740993]}`:   false,
	} {
		stored := message
		stored.Body = storedBody
		j := &Journal{observations: []entry{{MessageDigest: hashMessage(stored)}}}
		if _, err := j.ReplayMessage(message); (err == nil) != expected {
			t.Errorf("%s: error is %v, expected a match to be %t", storedBody, err, expected)
		}
	}
}
