version: 2
project_name: harbor

builds:
  - main: ./cmd/harbor
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X harbor/internal/app.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, NOTICE, THIRD_PARTY_NOTICES.txt, README.md, CHANGELOG.md, CONTRIBUTING.md, SECURITY.md, schemas/*.schema.json, docs]

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ incpatch .Version }}-snapshot.{{ .ShortCommit }}"

# Archives are built here; publishing them is a separate step.
release:
  disable: true
