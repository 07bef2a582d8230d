package clients_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"harbor/e2e/harness"
	"harbor/internal/jsontree"
	"harbor/internal/testenv"
)

const (
	sampleAPIToken = "lab-secret-0123456789"
	// photo is the start of a PNG, and bytes that are not UTF-8.
	photo              = "\x89PNG\r\n\x1a\n\x00\xff\xfe\x80"
	photoBase64        = "iVBORw0KGgoA//6A"
	maxConcurrentCalls = 5
)

// sampleAPI is the API in testdata/lab.yaml.
type sampleAPI struct {
	*httptest.Server
	requestCount, writeCount atomic.Int32
	// A request to /wait signals waitStarted on arrival, and waitCancelled when the client disconnects.
	waitStarted, waitCancelled chan struct{}

	// Requests to /barrier block until maxConcurrentCalls of them have arrived.
	barrierCount   atomic.Int32
	barrierReached chan struct{}
}

func startSampleAPI(t testing.TB) *sampleAPI {
	samples := &sampleAPI{
		waitStarted:    make(chan struct{}, 100),
		waitCancelled:  make(chan struct{}, 100),
		barrierReached: make(chan struct{}),
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /samples", samples.createSample)
	mux.HandleFunc("GET /barrier", samples.waitAtBarrier)
	mux.HandleFunc("GET /samples/{id}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"id":%s}`, r.PathValue("id"))
	})
	mux.HandleFunc("GET /newest", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"id":9007199254740993}`)
	})
	mux.HandleFunc("GET /broken", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusInternalServerError)
	})
	mux.HandleFunc("PUT /samples/{id}", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, jsontree.MustEncode(r.RequestURI+" "+string(body)))
	})
	mux.HandleFunc("GET /wait", func(_ http.ResponseWriter, r *http.Request) {
		samples.waitStarted <- struct{}{}
		<-r.Context().Done()
		samples.waitCancelled <- struct{}{}
	})
	mux.HandleFunc("GET /photo", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "image/png")
		fmt.Fprint(w, photo)
	})
	mux.HandleFunc("PUT /photo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, string(body) == photo)
	})
	mux.HandleFunc("POST /photo", func(w http.ResponseWriter, r *http.Request) {
		if file, header, err := r.FormFile("file"); err == nil {
			body, _ := io.ReadAll(file)
			fmt.Fprint(w,
				jsontree.MustEncode([]any{string(body) == photo, header.Filename, header.Header.Get("Content-Type")}))
		}
	})
	samples.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		samples.requestCount.Add(1)
		w.Header().Set("Content-Type", "application/json")
		if r.Header.Get("Authorization") != "Bearer "+sampleAPIToken {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.StripPrefix("/v1", mux).ServeHTTP(w, r)
	}))
	t.Cleanup(samples.Close)
	return samples
}

// createSample selects a failure mode by the sample's name.
func (samples *sampleAPI) createSample(w http.ResponseWriter, r *http.Request) {
	n := samples.writeCount.Add(1)
	switch body, _ := io.ReadAll(r.Body); {
	case strings.Contains(string(body), "forbid"):
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, `{"message":"the freezer is locked"}`)
	case strings.Contains(string(body), "502"):
		w.WriteHeader(http.StatusBadGateway)
	case strings.Contains(string(body), "hang up"):
		panic(http.ErrAbortHandler)
	case strings.Contains(string(body), "stall"):
		<-r.Context().Done()
	default:
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, `{"id":%d,"sent":%s}`, n, body)
	}
}

func (samples *sampleAPI) waitAtBarrier(_ http.ResponseWriter, r *http.Request) {
	if samples.barrierCount.Add(1) == maxConcurrentCalls {
		close(samples.barrierReached)
	}
	select {
	case <-samples.barrierReached:
	case <-r.Context().Done():
	}
}

// addService writes a service directory for the API. api and extraMembers are config members with leading commas.
func (samples *sampleAPI) addService(t testing.TB, workspace *harness.Workspace, name, api, extraMembers string) {
	workspace.WriteFile("services/"+name+"/spec.yaml", testenv.ReadFile(t, "testdata/lab.yaml"))
	workspace.WriteFile("services/"+name+"/skills/intake.md", "# Intake\n\nLabel a sample before you register it.\n")
	workspace.WriteFile("services/"+name+"/config.json", fmt.Sprintf(
		`{"api": {"baseUrl": "%s/v1"%s}, "credentials": {"type": "bearer", "token": %q}%s}`, samples.URL, api,
		sampleAPIToken, extraMembers))
}

// newSampleWorkspace has one service, "lab".
func newSampleWorkspace(t testing.TB, env ...string) (*sampleAPI, *harness.Workspace) {
	samples, workspace := startSampleAPI(t), newWorkspace(t, nil, env...)
	samples.addService(t, workspace, "lab", "", "")
	return samples, workspace
}
