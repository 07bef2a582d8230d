package loader

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"harbor/internal/auth/inbound"
	"harbor/internal/service"
)

// location is where a service is defined: a directory, or an alias in gateway.json.
type location struct{ directory, alias string }

// listPaths returns referencedFiles, the files that a service directory has by convention, and the
// directories in which one could appear.
func (l location) listPaths(referencedFiles []string) []string {
	paths := slices.Clone(referencedFiles)
	if l.directory != "" {
		paths = append(paths, l.directory)
		files, _ := os.ReadDir(l.directory) // Reading the service reports the error.
		for _, file := range files {
			name := file.Name()
			if name == "config.json" || name == "entries.json" || name == "schema.graphql" ||
				strings.HasPrefix(name, "spec.") {
				paths = append(paths, filepath.Join(l.directory, name))
			}
		}
		scriptPaths, _ := listScriptPaths(l.directory)
		paths = append(append(paths, filepath.Join(l.directory, scriptsDirectory)), scriptPaths...)
		skills, directories, _ := listSkills(l.directory)
		paths = append(paths, directories...)
		for _, skill := range skills {
			paths = append(paths, skill.path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// loadedService is a service that was built, with the hashes of its inputs.
type loadedService struct {
	*service.Service
	authenticator *inbound.Authenticator
	filesHash     uint64
	// definitionHash is set only for upstream.SourceURL. isFetched is false after a fallback to files.
	definitionHash uint64
	isFetched      bool
}

// entry is the result of loading one location. With neither service nor err, the service is disabled;
// with both, service is the last version that loaded.
type entry struct {
	location location
	name     string
	service  *loadedService
	err      error

	// referencedFiles are those that the config and the definition name; watchedPaths include them.
	referencedFiles, watchedPaths []string
	// filesHash covers the files that were last read, whether or not they loaded.
	filesHash uint64
	// pollInterval is 0 if the location is not polled.
	pollInterval time.Duration
	// isUnstable is set if the files were still changing, and so were not read.
	isUnstable bool
}

var errFetchDeferred = errors.New("its spec's URL is slow, and is still being fetched")

// deferFetch leaves the fetch of e's definition to a poll, which blocks no other service.
func (e *entry) deferFetch() { e.err, e.pollInterval = errFetchDeferred, debounceInterval }

// getService accepts a nil entry.
func (e *entry) getService() *loadedService {
	if e == nil {
		return nil
	}
	return e.service
}

func (e *entry) hasSameResult(other *entry) bool {
	return e.service == other.service && e.hasSameError(other)
}

func (e *entry) hasSameError(other *entry) bool { return fmt.Sprint(e.err) == fmt.Sprint(other.err) }
