package mcp

import (
	"strings"

	"harbor/internal/config"
	"harbor/internal/jsontree"
	"harbor/internal/redact"
)

// newResultRedactor removes the secrets in a subprocess's env and args, and keeps settings such as a directory's path.
func newResultRedactor(service *config.Service) redact.Redactor {
	return redact.New(extractSubprocessSecrets(service.MCP)...).Join(service.API.Secrets.NewRedactor())
}

// newLogRedactor removes every env value too: no script stores a log line, so a false positive corrupts nothing.
func newLogRedactor(service *config.Service) redact.Redactor {
	secrets := extractSubprocessSecrets(service.MCP)
	for _, value := range service.MCP.Env {
		// The log has a value of several lines, such as a PEM key, line by line.
		for line := range strings.Lines(value) {
			secrets = append(secrets, redact.Secret{Value: strings.TrimSpace(line)})
		}
	}
	for i := range secrets {
		secrets[i].Scope = redact.ScopeEverywhere
	}
	return redact.New(secrets...).Join(service.API.Secrets.NewRedactor())
}

func extractSubprocessSecrets(server *config.MCP) (secrets []redact.Secret) {
	for name, value := range server.Env {
		secrets = append(secrets, redact.ExtractSecrets(name, value)...)
	}
	flag := ""
	for _, arg := range server.Args {
		if name, value, joined := strings.Cut(arg, "="); joined && strings.HasPrefix(name, "-") {
			flag, arg = name, value
		} else if strings.HasPrefix(arg, "-") {
			flag = arg
			continue
		}
		secrets = append(secrets, redact.ExtractSecrets(flag, arg)...)
		flag = ""
	}
	return secrets
}

// hasSecretInMedia reports whether an image, audio or blob block of a tool's result contains a secret.
func hasSecretInMedia(result jsontree.Value, redactor redact.Redactor) bool {
	for block := range result.GetMember("content").IterateItems() {
		for _, media := range []jsontree.Value{block.GetMember("data"), block.GetMember("resource", "blob")} {
			if media.IsPresent() && redactor.ContainsSecretInBase64(media.GetText()) {
				return true
			}
		}
	}
	return false
}

// redactMessage returns message without secrets, and whether it had one.
func redactMessage(message jsontree.Value, redactor redact.Redactor) (result jsontree.Value, redacted bool) {
	text, redacted := redactor.Redact([]byte(message.GetRaw()))
	if !redacted {
		return message, false
	}
	result, _ = jsontree.ParseJSON(text) // redaction keeps JSON valid
	return result, true
}
