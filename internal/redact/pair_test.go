package redact

import "testing"

func TestPasswordOfPairIsRedacted(t *testing.T) {
	for _, name := range []string{"CREDS", "DB_CRED", "smtpCreds", "USERPASS", "BASIC_AUTH", "-u", "--user", "X", ""} {
		assertRedaction(t, New(ExtractSecrets(name, "u:Zq81nVx02LpA77")...), `{"user":"u","a":"«Zq81nVx02LpA77»"}`)
	}
	for _, c := range []struct{ name, value, template string }{
		{"CREDS", "u:Zq81nVx02LpA77", `CREDS=«u:Zq81nVx02LpA77»`},
		{"CREDS", "admin:hunter2", `«admin:hunter2», password «hunter2», user hunter2`},
		{"CREDS", "me@acme.test:p:ss w0rd!", `«p:ss w0rd!» for me@acme.test`},
		{"LOGIN", "admin:p@ssw0rd!", `admin:«p@ssw0rd!»`},
		{"-u", "k3x9Qm7ZtR2vLw41:", `«k3x9Qm7ZtR2vLw41»`},
		{"OPTIONS", "region=eu;creds=u:Zq81nVx02LpA77", `eu «Zq81nVx02LpA77»`},
	} {
		assertRedaction(t, New(ExtractSecrets(c.name, c.value)...), c.template)
	}
}

func TestOtherPairsAreNotSecrets(t *testing.T) {
	for name, value := range map[string]string{
		"IMAGE": "node:22-alpine3.19", "MODEL": "mixtral:8x7B-instruct-v0.1-q4_K_M", "ADDRESS": "db.internal:5432",
		"DIGEST": "sha256:9f86d081884c7d659a2feaa0c55ad015", "--user": "1000:1000", "-v": "data:/var/Ab12Cd34",
		"ROLE": "arn:aws:iam::1:role/Ab12Cd34", "SCOPES": "read:Ab12Cd34", "EVENT": "app:onUserSignedInAgain",
	} {
		if actual := ExtractSecrets(name, value); len(actual) > 0 {
			t.Errorf("ExtractSecrets(%q, %q) = %v, expected none", name, value, actual)
		}
	}
}
