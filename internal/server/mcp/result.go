package mcp

import (
	"encoding/json/jsontext"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"harbor/internal/toolset"
)

// listContentBlocks returns the content blocks of r in order: the value, the notes if any, then other content.
func listContentBlocks[B any](r *toolset.Result, text func(string) B, raw func(jsontext.Value) B) []B {
	content := append(make([]B, 0, 2+len(r.Content)), text(r.Text))
	if r.Notes != "" {
		content = append(content, text(r.Notes))
	}
	for _, block := range r.Content {
		content = append(content, raw(block))
	}
	return content
}

func toSDKResult(r *toolset.Result) *sdk.CallToolResult {
	result := &sdk.CallToolResult{IsError: r.IsError, Content: listContentBlocks(r,
		func(text string) sdk.Content { return &sdk.TextContent{Text: text} },
		func(block jsontext.Value) sdk.Content { return rawContent{block: block} })}
	if len(r.Structured) > 0 {
		result.StructuredContent = r.Structured
	}
	return result
}

// rawContent forwards a block unchanged. It embeds sdk.Content, which has unexported methods.
type rawContent struct {
	sdk.Content
	block jsontext.Value
}

func (c rawContent) MarshalJSON() ([]byte, error) { return c.block, nil }
