package wasm

import (
	"errors"
	"fmt"
)

// readSections finds the sections and the functions' names. It leaves the import
// section as only the type of each import.
func (w *rewriter) readSections(module []byte) error {
	r := reader{rest: module}
	if string(r.readBytes(uint32(len(header)))) != header {
		return errors.New("not a WebAssembly module")
	}
	for r.hasMore() {
		id, section := r.readByte(), &reader{rest: r.readSizedBytes()}
		switch {
		case id != sectionCustom:
			w.sections[id] = section
		case string(section.readSizedBytes()) == "name":
			w.readNames(section)
		}
	}
	if r.err != nil {
		return r.err
	}
	requiredSections := []byte{
		sectionType, sectionImport, sectionFunction, sectionTable, sectionMemory,
		sectionGlobal, sectionExport, sectionElement, sectionCode, sectionData,
	}
	for _, id := range requiredSections {
		if w.sections[id] == nil {
			return fmt.Errorf("the module has no section %d", id)
		}
	}
	if len(w.sections) > len(requiredSections) {
		return errors.New("the module has a section that is not supported")
	}
	return w.readImports(w.sections[sectionImport])
}

func (w *rewriter) readNames(r *reader) {
	const functionNames = 1
	for r.hasMore() {
		id, names := r.readByte(), reader{rest: r.readSizedBytes()}
		if id != functionNames {
			continue
		}
		for range names.readCount() {
			index := names.readUnsigned()
			w.functionIndexes[string(names.readSizedBytes())] = index
		}
	}
}

func (w *rewriter) readImports(r *reader) error {
	var types code
	for index := range r.readCount() {
		r.readSizedBytes()
		name := string(r.readSizedBytes())
		if r.readByte() != 0 {
			return fmt.Errorf("import %q is not a function", name)
		}
		w.functionIndexes[name] = index
		w.wasiImports = append(w.wasiImports, name)
		types = types.appendUnsigned(r.readUnsigned())
	}
	r.rest = types
	return r.err
}
