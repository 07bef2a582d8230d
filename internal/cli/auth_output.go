package cli

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"

	"harbor/internal/apierror"
	"harbor/internal/config"
	"harbor/internal/redact"
	"harbor/internal/upstream/kinds"
)

// newURLRedactor removes the keys in a service's URL, whether the config has them literally or by reference.
func newURLRedactor(service *config.Service) redact.Redactor {
	serviceURL := kinds.SelectKind(service).DescribeEndpoint(service).URL
	var secrets []redact.Secret
	if parsed, err := url.Parse(serviceURL); err == nil {
		for _, part := range redact.FindRandomParts(parsed.RequestURI()) {
			secrets = append(secrets, redact.Secret{Value: part, Scope: redact.ScopeEverywhere})
		}
	}
	return redact.New(secrets...).Join(service.API.Secrets.NewRedactor())
}

// redactError returns err without secrets in its message. An apierror.Error keeps its kind and hint.
func redactError(err error, redactor redact.Redactor) error {
	message := redactor.RedactString(err.Error())
	if message == err.Error() {
		return err
	}
	if coded, ok := errors.AsType[*apierror.Error](err); ok {
		return apierror.New(coded.GetKind(), "%s", redactor.RedactString(coded.GetMessage())).
			WithHint("%s", coded.GetHint())
	}
	return errors.New(message)
}

// printLoginURL prints loginURL. If its resource parameter has a secret, it writes loginURL to urlFile instead.
func printLoginURL(stdout io.Writer, loginURL string, redactor redact.Redactor, urlFile string) {
	if redactor.RedactString(loginURL) == loginURL {
		fmt.Fprintf(stdout, "Open this URL in a browser and sign in:\n\n  %s\n\n", loginURL)
		return
	}
	fmt.Fprint(stdout, "The sign-in URL contains a key from the service's URL, so it is not printed. ")
	err := os.MkdirAll(filepath.Dir(urlFile), 0o700)
	if err == nil {
		err = os.WriteFile(urlFile, []byte(loginURL+"\n"), 0o600)
	}
	if err != nil {
		fmt.Fprintf(stdout, "It cannot be saved either; make tokenFile's directory writable: %v\n\n", err)
		return
	}
	fmt.Fprintf(stdout, "Open the URL in this file and sign in:\n\n  %s\n\n", urlFile)
}
