package redact

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestRandomKeysAreRedactedWithAnyPrefix(t *testing.T) {
	const alphanumerics = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	random := rand.New(rand.NewPCG(3, 4))
	names := []string{"API_TOKEN", "DB_PASSWORD", "CLIENT_SECRET", "X-Auth-Token", "SIGNING_KEY"}
	for _, alphabet := range []string{
		alphanumerics, alphanumerics + "+/", alphanumerics + "-_", alphanumerics + "./",
		alphanumerics + "!#$%*+-./:?@^_~", "0123456789abcdef", "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567",
	} {
		for range 600 {
			key := []string{"", "/", "/", "//", "./", "~/"}[random.IntN(6)]
			for range 20 + random.IntN(45) {
				key += string(alphabet[random.IntN(len(alphabet))])
			}
			key += strings.Repeat("=", random.IntN(3))
			name := names[random.IntN(len(names))]
			assertRedaction(t, New(ExtractSecrets(name, key)...), `{"echo":"«`+key+`»"}`)
			if !strings.Contains(key, "?") { // "?name=" starts a query
				databaseURL := "postgres://app:" + key + "@db:5432/app?application_name=a@b"
				assertRedaction(t, New(ExtractSecrets("", databaseURL)...), `{"echo":"«`+key+`»"}`)
			}
		}
	}
}

func TestIsLocationDistinguishesPathsFromKeys(t *testing.T) {
	for expected, values := range map[bool][]string{
		true: {
			"/", "/tmp", "/run/secrets/db", "/home/me/.ssh/id_ed25519", "/tmp/TestLoad2841/001", "/key.pem",
			"/var/folders/zz/k3x9Qm7ZtR2vLw41/T", "/scratch/Xy12Zq/project", "~/.aws/credentials", "./token",
			"../../keys/signing", `C:\Users\me\k3x9Qm7Z`, `D:\keys\signing`, "https://id.test/a",
		},
		false: {
			"/x7Kp-2mZr9wQ!", "/q8Zr2LmXw7Kp4TnV1bYc9Hd", "/abc/Zr2LmXw7Kp4TnV1bYc9Hd", "/hunter2", "./x7Kp-2mZr9wQ",
			"/Kq3_Zr2LmXw7-Kp4TnV1bYc9HdQw8Er5Ty6Ui1Op", "etc/hosts", "",
		},
	} {
		for _, value := range values {
			if actual := IsLocation(value); actual != expected {
				t.Errorf("IsLocation(%q) = %t", value, actual)
			}
		}
	}
}

func TestPasswordWithSlashIsRedacted(t *testing.T) {
	for value, template := range map[string]string{
		"postgres://app:ab/Cd9xQ27LmPz@db/app":        "«ab/Cd9xQ27LmPz» in postgres://app:«ab/Cd9xQ27LmPz»@db/app",
		"jdbc:mysql://app:12/Cd9x@Q27@db/app":         "«12/Cd9x@Q27»",
		"app:ab/Cd9xQ27@tcp(db:3306)/app":             "«ab/Cd9xQ27»",
		"redis://:a/b@one,redis://:c/Cd9xQ27@two":     "redis://:«a/b»@one,redis://:«c/Cd9xQ27»@two a/b",
		"https://registry.test:4873/@scope/package@1": "https://registry.test:4873/@scope/package@1",
		"postgres://db:5432/app?user=me@acme.test":    "postgres://db:5432/app?user=me@acme.test",
		"npm:@scope/server-for-databases@1":           "npm:@scope/server-for-databases@1",
	} {
		assertRedaction(t, New(ExtractSecrets("", value)...), template)
	}
}

func TestWeakCredentialIsRedactedAfterACredentialWord(t *testing.T) {
	for _, secrets := range [][]Secret{
		SplitCredential("Authorization", "Basic YXBwOnBvc3RncmVz"), // app:postgres
		ExtractSecrets("", "postgres://app:postgres@db"),
		ExtractSecrets("DB_PASS", "postgres"),
	} {
		for _, template := range []string{
			`login failed for postgres with password «postgres».`,
			`{"error":"the Password is \"«postgres»\"","hint":"wrong passphrase '«postgres»'"}`,
			`{"pass":"«postgres»","dbPassword":"«postgres»","admin_pw":"«postgres»","user":"postgres"}`,
			`[{"name":"PGPASSWORD","value":"«postgres»"}]`,
			`{"columns":["password","postgres"],"bypass":"postgres","password_hint":"postgres","secret":"postgres"}`,
			"pass postgres to the driver; password\npostgres; password postgresql; password for postgres",
		} {
			assertRedaction(t, New(secrets...), template)
		}
	}
	assertRedaction(t, New(ExtractSecrets("API_TOKEN", "changeme")...),
		`{"error":"invalid token «changeme»","accessToken":"«changeme»","token_type":"changeme","key":"changeme"}`)
	assertRedaction(t, New(ExtractSecrets("X-Project-Key", "marketing")...), `{"token":"marketing"}`)
}
