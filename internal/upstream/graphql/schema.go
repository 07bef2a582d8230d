package graphql

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"harbor/internal/catalog"
	"harbor/internal/jsontree"
	"harbor/internal/textutil"
)

const (
	maxSchemaBytes = 16 << 20
	// maxSchemaTokens bounds the syntax tree, whose size depends on the token count.
	maxSchemaTokens = 2_000_000
	// maxMessageBytes bounds a message from the parser or the server, which may quote its input.
	maxMessageBytes = 400
)

// Schema is a parsed schema, with its root fields as operations. It is safe for concurrent use.
type Schema struct {
	// Text is the schema in the schema definition language.
	Text       string
	Operations []*catalog.Operation

	types *ast.Schema
	// document has the types and the root fields as JSON Schema.
	document jsontree.Value
	// rootFields is keyed by Operation.ID.
	rootFields map[string]*rootField
	selections selectionCache
}

// ReadSchemaFile parses the file at path, which is UTF-8, or UTF-16 with a byte-order mark.
func ReadSchemaFile(path string) (*Schema, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, maxSchemaBytes+1))
	if err != nil {
		return nil, err
	}
	return parseSchema(path, string(text))
}

// parseSchema parses text. Its errors begin with sourceName, and the line and column where there is one.
func parseSchema(sourceName, text string) (*Schema, error) {
	if len(text) > maxSchemaBytes {
		return nil, fmt.Errorf("%s: the schema is larger than %d MiB; remove the types that are not needed",
			sourceName, maxSchemaBytes>>20)
	}
	document, err := parser.ParseSchemaWithLimit(&ast.Source{Name: sourceName, Input: text}, maxSchemaTokens)
	if err != nil {
		return nil, locateError(sourceName, err)
	}
	schema := &Schema{Text: text}
	if schema.types, err = linkTypes(document); err != nil {
		return nil, locateError(sourceName, err)
	}
	if err := schema.buildOperations(); err != nil {
		return nil, locateError(sourceName, err)
	}
	return schema, nil
}

func locateError(sourceName string, err error) error {
	if located, ok := errors.AsType[*gqlerror.Error](err); ok && len(located.Locations) > 0 {
		sourceName += fmt.Sprintf(":%d:%d", located.Locations[0].Line, located.Locations[0].Column)
	}
	return fmt.Errorf("%s: %s", sourceName, getErrorMessage(err))
}

// getErrorMessage returns the message of a parser's error, without its position.
func getErrorMessage(err error) string {
	message := err.Error()
	if parseErr, ok := errors.AsType[*gqlerror.Error](err); ok {
		message = parseErr.Message
	}
	return textutil.TruncateLine(message, maxMessageBytes)
}
