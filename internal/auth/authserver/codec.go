package authserver

import (
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"harbor/internal/config"
	"harbor/internal/storage/encryption"
)

const (
	valuePrefix = "harbor_sso_"
	valueFormat = 1
)

// purpose is a part of a value's key and prefix, so one kind of value is never accepted as another.
type purpose string

const (
	accessTokenPurpose  purpose = "access"
	refreshTokenPurpose purpose = "refresh"
	codePurpose         purpose = "code"
	clientPurpose       purpose = "client"
	consentPurpose      purpose = "consent"
	signInPurpose       purpose = "signin"
	consolePurpose      purpose = "console"
)

var (
	// ErrInvalid means that a value was not issued by this gateway for the purpose.
	ErrInvalid = errors.New("the value was not issued by this gateway")
	// ErrExpired means that a value is authentic and has expired.
	ErrExpired = errors.New("the value has expired")
)

// Codec encrypts the values that clients and browsers hold. Any replica decodes them without a store read.
type Codec struct {
	getSecret func() ([]byte, error)
	// keyContext invalidates all values when the resource or the provider changes.
	keyContext string
	// ciphers maps a purpose to its *encryption.Cipher.
	ciphers sync.Map
}

// NewCodec calls getSecret on first use.
func NewCodec(sso *config.SSO, resourceURI string, getSecret func() ([]byte, error)) *Codec {
	return &Codec{getSecret: getSecret, keyContext: fmt.Sprintf("harbor sso 1 %q %q", resourceURI, sso.Issuer)}
}

// HasTokenPrefix reports whether token has the syntax of a value from a Codec.
func HasTokenPrefix(token string) bool { return strings.HasPrefix(token, valuePrefix) }

// DecodeAccessToken returns the user that token was issued for.
func (c *Codec) DecodeAccessToken(token string) (Identity, error) {
	decoded, err := c.decodeValue[accessToken](accessTokenPurpose, token)
	return decoded.Identity, err
}

type envelope[T any] struct {
	Value T `json:"v"`
	// Expires is in Unix seconds, or 0 for a value that a store record limits.
	Expires int64 `json:"e,omitzero"`
}

// encodeValue sets no expiry if lifetime is 0.
func (c *Codec) encodeValue[T any](kind purpose, value T, lifetime time.Duration) (string, error) {
	cipher, err := c.getCipher(kind)
	if err != nil {
		return "", err
	}
	wrapped := envelope[T]{Value: value}
	if lifetime != 0 {
		wrapped.Expires = time.Now().Add(lifetime).Unix()
	}
	plaintext, err := json.Marshal(wrapped)
	if err != nil {
		return "", err
	}
	ciphertext := cipher.EncryptBytes(valueFormat, plaintext, nil)
	return valuePrefix + string(kind) + "_" + base64.RawURLEncoding.EncodeToString(ciphertext), nil
}

// decodeValue returns the value with ErrExpired too.
func (c *Codec) decodeValue[T any](kind purpose, text string) (value T, err error) {
	cipher, err := c.getCipher(kind)
	if err != nil {
		return value, err
	}
	encoded, hasPrefix := strings.CutPrefix(text, valuePrefix+string(kind)+"_")
	ciphertext, err := base64.RawURLEncoding.Strict().DecodeString(encoded)
	if !hasPrefix || err != nil {
		return value, ErrInvalid
	}
	var wrapped envelope[T]
	plaintext, err := cipher.DecryptBytes(valueFormat, ciphertext, nil)
	if err != nil || json.Unmarshal(plaintext, &wrapped) != nil {
		return value, ErrInvalid
	}
	if wrapped.Expires != 0 && time.Now().Unix() >= wrapped.Expires {
		return wrapped.Value, ErrExpired
	}
	return wrapped.Value, nil
}

func (c *Codec) getCipher(kind purpose) (*encryption.Cipher, error) {
	if cipher, ok := c.ciphers.Load(kind); ok {
		return cipher.(*encryption.Cipher), nil
	}
	secret, err := c.getSecret()
	if err != nil {
		return nil, err
	}
	key, err := hkdf.Key(sha256.New, secret, nil, c.keyContext+" "+string(kind), encryption.KeySize)
	if err != nil {
		return nil, err
	}
	cipher, err := encryption.NewCipher([encryption.KeySize]byte(key))
	if err == nil {
		c.ciphers.Store(kind, cipher)
	}
	return cipher, err
}

func hashText(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}
