package signature

import (
	"harbor/internal/catalog"
	"harbor/internal/catalog/schema"
)

// FormatExampleArguments returns FormatExample's arguments as JSON, with bytes as schema.BlobKey objects.
func FormatExampleArguments(op *catalog.Operation) string {
	return generateExampleArguments(op, schema.BuildArguments(op)).GetRaw()
}
