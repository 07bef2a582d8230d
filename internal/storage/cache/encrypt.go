package cache

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json/v2"

	"harbor/internal/jsontree"
	"harbor/internal/storage/encryption"
)

// valueFormat is the first byte of every value. The rest is a random nonce and
// AES-256-GCM over JSON.
const valueFormat = 1

// Key identifies an entry and is an input to its encryption key. The server sees only a hash of it, so
// decryption needs the parts of the Key, such as a validated token, as well as the cache's secret.
type Key [sha256.Size]byte

// NewKey makes a key from a scope, which says what kind of entry it is, and parts.
// Its varint length prefixes are part of the stored format, and differ from those of package digest.
func NewKey(scope string, parts ...string) Key {
	text := make([]byte, 0, 512)
	text = append(binary.AppendUvarint(text, uint64(len(scope))), scope...)
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	return sha256.Sum256(text)
}

// DeriveKey returns the key of an entry that belongs to k's.
func (k Key) DeriveKey(part string) Key { return NewKey(string(k[:]), part) }

// formatBackendKey depends on neither the secret nor the format, so replicas that differ in
// those still contend for the same entry in AddValue.
func (k Key) formatBackendKey() string {
	sum := sha256.Sum256(k[:])
	return "harbor:" + hex.EncodeToString(sum[:])
}

func (c *Cache) deriveCipher(key Key) (*encryption.Cipher, error) {
	mac := hmac.New(sha256.New, c.secret)
	mac.Write([]byte{valueFormat})
	mac.Write(key[:])
	return encryption.NewCipher([encryption.KeySize]byte(mac.Sum(nil)))
}

func (c *Cache) encryptValue(key Key, value any) ([]byte, error) {
	plaintext, err := json.Marshal(value, jsontree.Lenient)
	if err != nil {
		return nil, err
	}
	cipher, err := c.deriveCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.EncryptBytes(valueFormat, plaintext, nil), nil
}

func (c *Cache) decryptValue(key Key, ciphertext []byte, target any) error {
	cipher, err := c.deriveCipher(key)
	if err != nil {
		return ErrUnreadable
	}
	plaintext, err := cipher.DecryptBytes(valueFormat, ciphertext, nil)
	if err != nil || json.Unmarshal(plaintext, target, jsontree.Lenient) != nil {
		return ErrUnreadable
	}
	return nil
}
