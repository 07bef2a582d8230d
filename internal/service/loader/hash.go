package loader

import (
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"path/filepath"

	"harbor/internal/config"
	"harbor/internal/upstream"
)

// maxHashedFileBytes is the largest file that is compared by content. It is the size limit of a
// Kubernetes ConfigMap, since an update to one changes the modification time of all its files.
const maxHashedFileBytes = 1 << 20

// hashFiles covers config.json by its merged and expanded value, and the other files by their bytes.
func (l *Loader) hashFiles(at location, serviceConfig *config.Service, referencedFiles []string) uint64 {
	var hash maphash.Hash
	hash.SetSeed(l.hashSeed)
	hash.WriteString(serviceConfig.Digest)
	buffer := make([]byte, 8<<10)
	for _, path := range at.listPaths(referencedFiles) {
		if path == serviceConfig.File {
			continue
		}
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		fmt.Fprintln(&hash, path, info.Size())
		if info.Size() > maxHashedFileBytes {
			target, _ := filepath.EvalSymlinks(path)
			fmt.Fprintln(&hash, target, info.ModTime().UnixNano())
		} else if file, err := os.Open(path); err == nil {
			// An unreadable file fails the load, which reports the error.
			_, _ = io.CopyBuffer(&hash, io.LimitReader(file, maxHashedFileBytes), buffer)
			file.Close()
		}
	}
	return hash.Sum64()
}

func (l *Loader) hashRevision(revision upstream.Revision) uint64 {
	return maphash.Comparable(l.hashSeed, [2]string{revision.URL, revision.Content})
}
