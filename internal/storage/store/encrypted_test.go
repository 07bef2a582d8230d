package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"harbor/internal/storage/store"
	"harbor/internal/testenv"
)

func encryptStore(s store.Store, secret string) *store.EncryptedStore {
	return store.NewEncryptedStore(s, func() ([]byte, error) { return []byte(secret), nil })
}

func TestEncryptedRecordIsBoundToKeyAndSecret(t *testing.T) {
	s := openStore(t, backends["sqlite"](t))
	encrypted := encryptStore(s, "secret")
	change := testenv.MustValue(encrypted.EncryptChange("key", nil, "private value", time.Minute))
	if bytes.Contains(change.New, []byte("private")) {
		t.Fatalf("the ciphertext %q contains the plaintext", change.New)
	}
	ciphertext := string(change.New)
	requireApplyResult(t, s, nil, change, newSwap("moved", "", ciphertext), newSwap("truncated", "", ciphertext[:5]),
		newSwap("older", "", "\x01"+ciphertext[1:]), newSwap("newer", "", "\x03"+ciphertext[1:]))

	var actual string
	old := testenv.MustValue(encrypted.ReadValue(t.Context(), "key", &actual))
	if actual != "private value" || string(old) != ciphertext {
		t.Errorf("read the value %q and the ciphertext %q", actual, old)
	}
	for key, expected := range map[string]string{
		"moved": "damaged", "truncated": "damaged", "older": "damaged", "newer": "format 3",
	} {
		_, err := encrypted.ReadValue(t.Context(), key, &actual)
		if !errors.Is(err, store.ErrUnreadable) || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: expected ErrUnreadable with %q, actual %v", key, expected, err)
		}
	}
	if _, err := encryptStore(s, "other").ReadValue(t.Context(), "key", &actual); !errors.Is(err, store.ErrUnreadable) {
		t.Errorf("with another secret: expected ErrUnreadable, actual %v", err)
	}
}

func testEncryptedHistory(t *testing.T, s store.Store) {
	const kind = "encrypted"
	encrypted := encryptStore(s, "secret")
	newEvent := func(writer *store.EncryptedStore, id, principal string) store.Event {
		labels := store.Labels{Principal: principal, Service: "private\x00", Operation: "private", Outcome: "private"}
		event := store.Event{Time: time.Now(), ID: id, Labels: labels}
		return testenv.MustValue(writer.EncryptEvent(kind, event, "private "+id))
	}
	first, relabeled := newEvent(encrypted, "1", "private-a"), newEvent(encrypted, "3", "private-b")
	relabeled.Principal = first.Principal
	testenv.RequireNoError(t, s.AppendEvents(t.Context(), kind, store.Retention{}, []store.Event{
		first, newEvent(encrypted, "2", "private-b"), relabeled, newEvent(encryptStore(s, "other"), "4", "private-a"),
	}))
	for principal, expected := range map[string][]string{"": {"private 2", "private 1"}, "private-a": {"private 1"}} {
		query := store.EventQuery{Kind: kind, Labels: store.Labels{Principal: principal}}
		actual := testenv.MustValue(encrypted.QueryValues[string](t.Context(), query)).Items
		if !slices.Equal(actual, expected) {
			t.Errorf("principal %q: expected %q, actual %q", principal, expected, actual)
		}
	}
	stored := fmt.Sprintf("%s", queryAllPages(t, s, store.EventQuery{Kind: kind}))
	if strings.Contains(stored, "private") {
		t.Errorf("the history contains plaintext: %q", stored)
	}
}
