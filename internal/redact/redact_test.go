package redact

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"html"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"harbor/internal/jsontree"
)

// assertRedaction takes a template in which «text» marks what is expected to be redacted.
func assertRedaction(t *testing.T, redactor Redactor, template string) {
	t.Helper()
	input := strings.NewReplacer("«", "", "»", "").Replace(template)
	expected, rest, _ := strings.Cut(template, "«")
	for segment := range strings.SplitSeq(rest, "«") {
		if _, after, ok := strings.Cut(segment, "»"); ok {
			expected += Marker + after
		}
	}
	actual, redacted := redactor.Redact([]byte(input))
	if string(actual) != expected || redacted != (input != expected) {
		t.Errorf("Redact(%s):\n  actual %s, %t\nexpected %s", input, actual, redacted, expected)
	}
}

func TestSettingsAreRedactedWithoutCorruptingData(t *testing.T) {
	for _, c := range []struct {
		name, value string
		templates   []string
	}{
		{"X-Project-Key", "marketing", []string{
			`{"email":"marketing@acme.test","key":"marketing","projectKey":"marketing","marketing":["marketing"]}`,
			`{"x-project-key":"«marketing»","HTTP_X_PROJECT_KEY":["«marketing»"],"team":"marketing"}`,
			`[{"name":"X-Project-Key","value":"«marketing»"},{"name":"team","value":"marketing"}]`,
			`["X-Project-Key","«marketing»"]`,
			`"{\"X-Project-Key\": \"«marketing»\"}"`,
			"X-Project-Key: «marketing»\nX-Project-Key: marketing-eu\nOld-X-Project-Key: marketing",
			`<X-Project-Key>«marketing»</X-Project-Key><team>marketing</team>`,
		}},
		{"JIRA_PROJECT_KEY", "customer-success-emea-2024", []string{`"customer-success-emea-2024"`}},
		{"X-Partition-Key", "MarketingDepartment", []string{`"MarketingDepartment"`}},
		{"", "postgresql://app:postgres@db/app", []string{
			`{"driver":"postgresql","user":"postgres","image":"app:postgres","email":"postgres@db"}`,
			`"postgresql://app:«postgres»@db/app"`,
			`dsn=postgresql%3A%2F%2Fapp%3A«postgres»%40db`,
			`Authorization: Basic «YXBwOnBvc3RncmVz», h=Basic+«YXBwOnBvc3RncmVz»`,
			`host=db user=postgres password=«postgres» dbname=postgres`,
		}},
		{"DATABASE_URL", "mysql://app:p%40ss%2Fw0rd@db", []string{`«p@ss/w0rd» and «p%40ss%2Fw0rd»`}},
		{"DB", "app:Tr0ub4dor3@tcp(db:3306)/app", []string{`it is «Tr0ub4dor3».`}},
		{"DB", "Server=db;User Id=app;Password=Tr0ub4dor3;", []string{`db app «Tr0ub4dor3»`}},
		{"--password", "hunter2", []string{`run --password «hunter2» --user hunter2`}},
		{"--header", "Authorization: Bearer k3x9Qm7Z", []string{`"«k3x9Qm7Z»"`}},
		{"HEADERS", `{"Authorization":"Bearer k3x9Qm7Z","Version":"2022-06-28"}`, []string{`«k3x9Qm7Z» 2022-06-28`}},
		{"Authorization", "Basic YWRtaW46YWRtaW4=", []string{`Basic «YWRtaW46YWRtaW4=», admin:«admin», role admin`}},
		{"Authorization", "Bearer t", []string{`{"t":true,"text":"t","h":"Bearer «t»","x":"Bearer token"}`}},
		{"Cookie", "theme=dark; sid=k3x9Qm7ZtR2vLw41", []string{`dark «k3x9Qm7ZtR2vLw41»`}},
		{"GH", "ghp_k3x9Qm7ZtR2vLw41", []string{`«ghp_k3x9Qm7ZtR2vLw41»`}},
		{"SLACK_WEBHOOK_URL", "https://h.test/services/k3x9Qm7ZtR2vLw41", []string{`/services/«k3x9Qm7ZtR2vLw41»`}},
		{"AUTH_URL", "https://auth.acme.test:8443/realms/main", []string{`https://auth.acme.test:8443/realms/main`}},
		{"TOKEN_URL", "https://id.test/3f2504e0-4f89-41d3/token", []string{`tenant 3f2504e0-4f89-41d3`}},
		{"GOOGLE_APPLICATION_CREDENTIALS", "/etc/k3x9Qm7ZtR2vLw41.json", []string{`/etc/k3x9Qm7ZtR2vLw41.json`}},
		{"X-Auth-Email", "someone@acme.test", []string{`"someone@acme.test"`}},
		{"", "npm:server-for-databases@1", []string{`npm:server-for-databases@1`}},
		{"API_KEY", "12345678", []string{
			`{"api_key":12345678,"n":[12345678,9123456780],"s":"12345678","apiKey":"«12345678»"}`,
			`"{\"api_key\": 12345678}"`,
			"data: {\"api_key\":12345678}\n\n",
			`/?api_key=«12345678»&id=12345678`,
		}},
		{"API_KEY", "1234567890123456789", []string{`{"n":1234567890123456789,"s":"«1234567890123456789»"}`}},
		{"API_KEY", "abc/def+gh&i=", []string{
			`{ "«abc/def+gh&i=»" : "x «abc\/def\u002Bgh\u0026i\u003d» y", "n":1e2 }`,
			`100%«abc/def+gh&i=» «abc%2fdef%2Bgh%26i=» «abc&#x2F;def&#43;gh&amp;i&equals;»`,
			`«abc%252Fdef%252Bgh%2526i%253D»`,
		}},
		{"PASSWORD", "open sesame/42+x", []string{`q=«open+sesame%2F42%2Bx»&r=1`}},
		{"PASSWORD", `a%41\n&amp;/é😀`, []string{`"«a%41\\n\u0026amp;\/\u00e9\ud83d\ude00»"`}},
	} {
		redactor := New(ExtractSecrets(c.name, c.value)...)
		for _, template := range c.templates {
			assertRedaction(t, redactor, template)
		}
	}
}

func quoteJSON(text string) string {
	quoted, _ := json.Marshal(text) // escapes &, < and >
	return string(quoted)
}

// Each generated secret is embedded in up to four random nested encodings.
func TestNestedEscapesAreRedactedExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	escapeRandomRunes := func(format string) func(string) string {
		return func(text string) (escaped string) {
			for _, c := range text {
				if !isAlphanumeric(byte(c)) || random.IntN(8) == 0 {
					escaped += fmt.Sprintf(format, c)
				} else {
					escaped += string(c)
				}
			}
			return escaped
		}
	}
	encoders := []func(string) string{
		url.QueryEscape, url.PathEscape, html.EscapeString,
		func(text string) string { quoted := quoteJSON(text); return quoted[1 : len(quoted)-1] },
		escapeRandomRunes("%%%02x"), escapeRandomRunes(`\u%04X`), escapeRandomRunes("&#%d;"),
	}
	const alphabet = `abcdefXYZ0123456789/+=&"<>'!`
	for range 2000 {
		secret := "k3"
		for range 10 + random.IntN(30) {
			secret += string(alphabet[random.IntN(len(alphabet))])
		}
		encoded := secret
		for range random.IntN(5) {
			encoded = encoders[random.IntN(len(encoders))](encoded)
		}
		padding := strings.Repeat(".", random.IntN(20))
		assertRedaction(t, New(Secret{Value: secret}), `a\n%20&lt;`+padding+"«"+encoded+`» \u0041`)
	}
}

func TestBase64AndHexAreRedacted(t *testing.T) {
	const secret = "k3x9???>>>Qm7ZtR2vLw41~~~"
	redactor := New(Secret{Value: secret})
	wrapLines := func(data []byte) string {
		var lines []string
		for text := base64.StdEncoding.EncodeToString(data); text != ""; text = text[min(len(text), 60):] {
			lines = append(lines, text[:min(len(text), 60)])
		}
		return strings.Join(lines, "\n")
	}
	for _, encode := range []func([]byte) string{
		base64.StdEncoding.EncodeToString, base64.RawURLEncoding.EncodeToString, hex.EncodeToString, wrapLines,
	} {
		for offset := range 50 {
			encoded := encode([]byte(strings.Repeat("x", offset) + secret + "tail"))
			for _, text := range []string{encoded, quoteJSON(encoded), url.QueryEscape(encoded)} {
				actual := redactor.RedactString(text)
				if strings.Count(actual, Marker) != 1 || len(actual)-len(Marker) > len(text)-len(secret) {
					t.Errorf("RedactString(%s) = %s", text, actual)
				}
			}
		}
	}
}

func TestContainsSecretIgnoresLowEntropySecrets(t *testing.T) {
	redactor := New(ExtractSecrets("X-Key", "marketing")...).Join(New(Secret{Value: "k3x9Qm7ZtR2vLw41"}))
	for data, expected := range map[string]bool{"PK\x03\xff X-Key: marketing": false, "PK\xffk3x9Qm7ZtR2vLw41": true} {
		if actual := redactor.ContainsSecret([]byte(data)); actual != expected {
			t.Errorf("ContainsSecret(%q) = %t", data, actual)
		}
	}
}

func TestRedactHeaderUsesNameAsContext(t *testing.T) {
	header := http.Header{"X-Key": {"marketing"}, "X-Team": {"marketing"}}
	redacted := New(ExtractSecrets("X-Key", "marketing")...).RedactHeader(header)
	if !redacted || header.Get("X-Key") != Marker || header.Get("X-Team") != "marketing" {
		t.Errorf("RedactHeader = %t, header = %v", redacted, header)
	}
}

func TestContainsMarker(t *testing.T) {
	for text, expected := range map[string]bool{
		"a " + Marker: true, url.QueryEscape(Marker): true, strings.ToUpper(Marker): true,
		`"\u005bredacted\u002dby-harbor]"`: true, base64.StdEncoding.EncodeToString([]byte("a" + Marker)): true,
		"[redacted]": false, "[REDACTED] by harbor staff": false, "": false,
	} {
		if actual := ContainsMarker([]byte(text)); actual != expected {
			t.Errorf("ContainsMarker(%q) = %t", text, actual)
		}
	}
}

func FuzzRedactKeepsJSONValid(f *testing.F) {
	f.Add(`":"`, `{"a":"Bearer \":\""}`)
	f.Add(`true,true`, `[true,true,"true,true"]`)
	f.Add(`n12345678`, `"\n12345678"`)
	f.Add(`0041/abcd\`, `"\u0041%2Fabcd\\"`)
	f.Add(`a://b:c@d?key=é`, `{"key":"\u00e9 b:c@"}`)
	f.Fuzz(func(t *testing.T, secret, text string) {
		input := []byte(text)
		actual, _ := New(append(ExtractSecrets("Authorization", secret), Secret{Value: secret})...).Redact(input)
		if string(input) != text {
			t.Fatal("Redact modified its argument")
		}
		if jsontext.Value(input).IsValid(jsontree.Lenient) && !jsontext.Value(actual).IsValid(jsontree.Lenient) {
			t.Fatalf("Redact(%s) = %s, which is not JSON", input, actual)
		}
	})
}

func BenchmarkRedactMegabyteWithoutSecret(b *testing.B) {
	redactor := New(Secret{Value: "sk_k3x9Qm7ZtR2vLw41k3x9Qm7ZtR2vLw42"})
	for name, record := range map[string]string{
		"plain":   `{"id":12,"name":"A thing","url":"https://api.test/things/12","body":"First line. Second line."},`,
		"escaped": `{"id":12,"name":"A thing","url":"https://api.test/things?q=a%20b","body":"First line.\nSecond."},`,
	} {
		body := bytes.Repeat([]byte(record), 1<<20/len(record))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				redactor.Redact(body)
			}
		})
	}
}
