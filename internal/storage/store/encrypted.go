package store

import (
	"context"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"harbor/internal/storage/encryption"
)

// A value is encrypted JSON, authenticated together with its format and its key. Format 2 only adds
// fields, which a reader of format 1 would ignore at the cost of repeated writes.
const (
	currentFormat = 2
	oldestFormat  = 1
)

// labelHashLength is the length of a stored label in hexadecimal digits. It keeps the indexes small.
const labelHashLength = 24

// ErrUnreadable marks a value that this process cannot decrypt or decode.
var ErrUnreadable = errors.New("the stored record cannot be read")

// EncryptedStore is a Store whose values are encrypted JSON. No two ciphertexts are equal, so each one is a
// fencing token for the next OpSwap.
type EncryptedStore struct {
	Store
	getSecret func() ([]byte, error)
	keys      atomic.Pointer[derivedKeys]
}

type derivedKeys struct {
	cipher  *encryption.Cipher
	hashKey []byte
}

// NewEncryptedStore calls getSecret on first use.
func NewEncryptedStore(backend Store, getSecret func() ([]byte, error)) *EncryptedStore {
	return &EncryptedStore{Store: backend, getSecret: getSecret}
}

// ReadValue decodes the value of key into target. It returns the ciphertext, which is the Old of a later
// Change, or nil if key has no value.
func (s *EncryptedStore) ReadValue(ctx context.Context, key string, target any) ([]byte, error) {
	ciphertext, err := s.GetRecord(ctx, key)
	if err != nil || len(ciphertext) == 0 {
		return nil, err
	}
	if err := s.decryptValue(key, ciphertext, target); err != nil {
		return nil, err
	}
	return ciphertext, nil
}

// EncryptChange returns the Change that replaces old, under key, with value.
func (s *EncryptedStore) EncryptChange(key string, old []byte, value any, ttl time.Duration) (Change, error) {
	ciphertext, err := s.encryptValue(key, value)
	return Change{Key: key, Old: old, New: ciphertext, TTL: ttl}, err
}

// EncryptEvent returns event, for the history of kind, with value as its payload and its labels hashed.
func (s *EncryptedStore) EncryptEvent(kind string, event Event, value any) (_ Event, err error) {
	if event.Labels, err = s.hashLabels(event.Labels); err != nil {
		return Event{}, err
	}
	event.Payload, err = s.encryptValue(formatEventKey(kind, event), value)
	return event, err
}

// QueryValues returns the values of the events from EncryptEvent that match query. It omits unreadable
// ones, such as those written under another secret key, so a page before the last may be short.
func (s *EncryptedStore) QueryValues[T any](ctx context.Context, query EventQuery) (_ Page[T], err error) {
	if query.Labels, err = s.hashLabels(query.Labels); err != nil {
		return Page[T]{}, err
	}
	events, err := s.QueryEvents(ctx, query)
	if err != nil {
		return Page[T]{}, err
	}
	page := Page[T]{NextCursor: events.NextCursor}
	for _, event := range events.Items {
		var value T
		if s.decryptValue(formatEventKey(query.Kind, event), event.Payload, &value) == nil {
			page.Items = append(page.Items, value)
		}
	}
	return page, nil
}

// formatEventKey binds a payload to its event, so that it cannot be moved to another principal's.
func formatEventKey(kind string, event Event) string {
	return fmt.Sprintf("history/%q/%d/%q/%q", kind, event.Time.UnixMicro(), event.ID, event.listValues())
}

// HashName returns a keyed hash of data, for use in a key that must not reveal data.
func (s *EncryptedStore) HashName(data []byte) (string, error) {
	keys, err := s.deriveKeys()
	if err != nil {
		return "", err
	}
	return keys.hashData(data), nil
}

func (s *EncryptedStore) hashLabels(labels Labels) (Labels, error) {
	keys, err := s.deriveKeys()
	if err != nil {
		return Labels{}, err
	}
	for _, label := range []*string{&labels.Principal, &labels.Service, &labels.Operation, &labels.Outcome} {
		if *label != "" {
			*label = keys.hashData([]byte("label/" + *label))[:labelHashLength]
		}
	}
	return labels, nil
}

func (k *derivedKeys) hashData(data []byte) string {
	mac := hmac.New(sha256.New, k.hashKey)
	mac.Write(data)
	return hex.EncodeToString(mac.Sum(nil))
}

func (s *EncryptedStore) encryptValue(key string, value any) ([]byte, error) {
	keys, err := s.deriveKeys()
	if err != nil {
		return nil, err
	}
	plaintext, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return nil, err
	}
	return keys.cipher.EncryptBytes(currentFormat, plaintext, buildAssociatedData(currentFormat, key)), nil
}

func (s *EncryptedStore) decryptValue(key string, ciphertext []byte, target any) error {
	if len(ciphertext) == 0 {
		return fmt.Errorf("%w: it is empty", ErrUnreadable)
	}
	format := ciphertext[0]
	if format < oldestFormat || format > currentFormat {
		return fmt.Errorf("%w: it has format %d and this Harbor reads format %d, so upgrade it",
			ErrUnreadable, format, currentFormat)
	}
	keys, err := s.deriveKeys()
	if err != nil {
		return err
	}
	plaintext, err := keys.cipher.DecryptBytes(format, ciphertext, buildAssociatedData(format, key))
	if err != nil {
		return fmt.Errorf("%w: it is damaged, or was written under another HARBOR_SECRET_KEY", ErrUnreadable)
	}
	if err := json.Unmarshal(plaintext, target, jsontext.AllowDuplicateNames(true)); err != nil {
		return fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	return nil
}

func (s *EncryptedStore) deriveKeys() (*derivedKeys, error) {
	if keys := s.keys.Load(); keys != nil {
		return keys, nil
	}
	secret, err := s.getSecret()
	if err != nil {
		return nil, err
	}
	material, err := hkdf.Key(sha256.New, secret, nil, "harbor store 1", 2*encryption.KeySize)
	if err != nil {
		return nil, err
	}
	cipher, err := encryption.NewCipher([encryption.KeySize]byte(material))
	if err != nil {
		return nil, err
	}
	keys := &derivedKeys{cipher: cipher, hashKey: material[encryption.KeySize:]}
	s.keys.Store(keys)
	return keys, nil
}

func buildAssociatedData(format byte, key string) []byte { return append([]byte{format}, key...) }
