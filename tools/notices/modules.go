package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var noticeFile = regexp.MustCompile(`(?i)^(licen[cs]e|notice|copying|patents)(-[\w-]+)?(\.txt|\.md)?$`)

type module struct {
	version, dir string
	// packageDirectories are the directories of its linked packages and their ancestors, which may contain a licence.
	packageDirectories map[string]bool
}

// listLinkedModules returns, by path, the modules in a release for any system.
func listLinkedModules() (map[string]module, error) {
	const row = "{{with .Module}}{{if not .Main}}{{.Path}}\t{{.Version}}\t{{.Dir}}\t{{$.ImportPath}}{{end}}{{end}}"
	modules := map[string]module{}
	for _, system := range []string{"linux", "darwin", "windows"} {
		for _, arch := range []string{"amd64", "arm64"} {
			cmd := exec.Command("go", "list", "-deps", "-f", row, "harbor/cmd/harbor")
			cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch), os.Stderr
			out, err := cmd.Output()
			if err != nil {
				return nil, fmt.Errorf("go list for %s/%s: %w", system, arch, err)
			}
			for line := range strings.Lines(string(out)) {
				fields := strings.Split(strings.TrimSpace(line), "\t")
				name := fields[0]
				if modules[name].packageDirectories == nil {
					modules[name] = module{fields[1], fields[2], map[string]bool{"/": true}}
				}
				for directory := path.Join("/",
					strings.TrimPrefix(fields[3], name)); directory != "/"; directory = path.Dir(directory) {
					modules[name].packageDirectories[directory] = true
				}
			}
		}
	}
	return modules, nil
}

func collectModuleNotices() ([]notice, error) {
	modules, err := listLinkedModules()
	if err != nil {
		return nil, err
	}
	var all []notice
	for _, name := range slices.Sorted(maps.Keys(modules)) {
		found, err := modules[name].readNotices(name)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func (m module) readNotices(name string) (found []notice, _ error) {
	title := name + "@" + m.version
	for _, directory := range slices.Sorted(maps.Keys(m.packageDirectories)) {
		entries, err := os.ReadDir(filepath.Join(m.dir, directory))
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.IsDir() || !noticeFile.MatchString(entry.Name()) {
				continue
			}
			text, err := os.ReadFile(filepath.Join(m.dir, directory, entry.Name()))
			if err != nil {
				return nil, err
			}
			found = append(found, notice{title + path.Join(directory, entry.Name()), string(text)})
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s has no licence file; find out its terms before linking it", title)
	}
	return found, nil
}
