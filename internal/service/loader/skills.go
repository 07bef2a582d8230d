package loader

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"harbor/internal/catalog"
	"harbor/internal/config"
	"harbor/internal/service/watcher"
)

// skillFile is where a skill is, in either layout.
type skillFile struct {
	id string
	// name is below skills/, with forward slashes.
	name string
	path string
}

// listSkills finds skills/ID.md and skills/ID/SKILL.md. It also returns the
// directories in which a new one could appear.
func listSkills(dir string) (files []skillFile, directories []string, err error) {
	root := filepath.Join(dir, "skills")
	directories = []string{root}
	entries, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(root, entry.Name())
		if watcher.IsHidden(name) {
			continue
		}
		switch ext := filepath.Ext(name); {
		case isDirectory(path):
			directories = append(directories, path)
			path = filepath.Join(path, "SKILL.md")
			if _, err := os.Lstat(path); err == nil {
				files = append(files, skillFile{name, name + "/SKILL.md", path})
			}
		case strings.EqualFold(ext, ".md"):
			files = append(files, skillFile{strings.TrimSuffix(name, ext), name, path})
		}
	}
	return files, directories, err
}

// readSkills returns a service directory's skills, sorted by id.
func readSkills(dir string) (skills []catalog.Skill, warnings []string, err error) {
	files, _, err := listSkills(dir)
	if err != nil {
		return nil, nil, err
	}
	skills = make([]catalog.Skill, 0, len(files))
	slices.SortStableFunc(files, func(a, b skillFile) int { return cmp.Compare(a.id, b.id) })
	for i, file := range files {
		if i > 0 && files[i-1].id == file.id {
			return nil, nil, fmt.Errorf("%s and %s are both the skill %q; remove one",
				files[i-1].path, file.path, file.id)
		}
		text, err := config.ReadText(file.path)
		if err != nil {
			return nil, nil, err
		}
		skill, err := parseSkill(file, string(text))
		if err != nil {
			warnings = append(warnings, fmt.Sprintf("skills/%s: its front matter is ignored: %v", file.name, err))
		}
		skills = append(skills, skill)
	}
	return skills, warnings, nil
}

// maxFrontMatterBytes is small because the YAML decoder compares each key with every other.
const maxFrontMatterBytes = 16 << 10

var (
	frontMatterPattern   = regexp.MustCompile(`(?s)\A\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\z)`)
	lineEndingNormalizer = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	headingPattern       = regexp.MustCompile(`^#{1,6}[ \t]+(.*?)(?:[ \t]+#+)?$`)
)

// parseSkill always gives a usable skill; the error is about its front matter.
func parseSkill(file skillFile, text string) (catalog.Skill, error) {
	text = lineEndingNormalizer.Replace(text)
	var meta struct {
		Name, Title, Description string
		Tags                     any
	}
	var err error
	body := text
	if match := frontMatterPattern.FindStringSubmatch(text); match != nil {
		body = text[len(match[0]):]
		if len(match[1]) > maxFrontMatterBytes {
			err = fmt.Errorf("it is over %d KiB", maxFrontMatterBytes>>10)
		} else {
			// With the lines above it left blank, an error has the file's line number.
			above, _, _ := strings.Cut(text, "---")
			err = yaml.Unmarshal([]byte(strings.Repeat("\n", strings.Count(above, "\n")+1)+match[1]), &meta)
		}
	}
	title, paragraph := parseOpening(body)
	return catalog.Skill{
		ID:          file.id,
		Filename:    file.name,
		Title:       cmp.Or(meta.Title, title, meta.Name, file.id),
		Description: cmp.Or(strings.TrimSpace(meta.Description), catalog.SummarizeDescription(paragraph)),
		Tags:        parseTags(meta.Tags),
		Content:     text,
		Body:        body,
	}, err
}

// parseOpening returns the first paragraph, and the first heading if one comes before it.
func parseOpening(body string) (title, paragraph string) {
	var lines []string
	for line := range strings.Lines(body) {
		line = strings.TrimSpace(line)
		match := headingPattern.FindStringSubmatch(line)
		if match == nil && line != "" && !strings.HasPrefix(line, "```") {
			lines = append(lines, line)
			continue
		}
		if len(lines) > 0 || (match == nil && line != "") {
			break
		}
		if match != nil {
			title = cmp.Or(title, match[1])
		}
	}
	return title, strings.Join(lines, " ")
}

// parseTags takes a YAML list, or one string of tags with commas between them.
func parseTags(value any) []string {
	items, isList := value.([]any)
	if !isList && value != nil {
		for tag := range strings.SplitSeq(fmt.Sprint(value), ",") {
			items = append(items, tag)
		}
	}
	tags := []string{}
	for _, item := range items {
		if tag := strings.TrimSpace(fmt.Sprint(item)); tag != "" && item != nil {
			tags = append(tags, tag)
		}
	}
	return tags
}

// readSearchEntries reads a service directory's entries.json, if it has one.
func readSearchEntries(dir string) ([]catalog.Entry, error) {
	var entries []catalog.Entry
	path := filepath.Join(dir, "entries.json")
	if err := config.DecodeFile(path, &entries); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for i, entry := range entries {
		if entry.Kind == "" || entry.Name == "" {
			return nil, config.NewErrorAt(path, fmt.Sprint("/", i), `needs a "kind" and a "name"`)
		}
	}
	return entries, nil
}
