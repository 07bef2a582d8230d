// Package encryption is the authenticated encryption of every stored value. A ciphertext is a format byte,
// a random nonce, and the AES-256-GCM output. Each caller derives its own keys and numbers its own formats.
package encryption

import (
	"crypto/aes"
	"crypto/cipher"
	"errors"
)

// KeySize is the length of a key in bytes.
const KeySize = 32

// Cipher is safe for concurrent use.
type Cipher struct{ aead cipher.AEAD }

// NewCipher returns the cipher for key.
func NewCipher(key [KeySize]byte) (*Cipher, error) {
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	return &Cipher{aead}, nil
}

// EncryptBytes returns a different ciphertext on every call. It does not authenticate format, so the
// caller includes that in the key derivation or in associatedData.
func (c *Cipher) EncryptBytes(format byte, plaintext, associatedData []byte) []byte {
	return c.aead.Seal([]byte{format}, nil, plaintext, associatedData)
}

// DecryptBytes fails unless ciphertext is what EncryptBytes returned for this key, format and associatedData.
func (c *Cipher) DecryptBytes(format byte, ciphertext, associatedData []byte) ([]byte, error) {
	if len(ciphertext) == 0 || ciphertext[0] != format {
		return nil, errors.New("the ciphertext has an unexpected format byte")
	}
	return c.aead.Open(nil, nil, ciphertext[1:], associatedData)
}
