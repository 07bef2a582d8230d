package mcp

import (
	"cmp"
	"fmt"
	"strings"

	"harbor/internal/catalog"
	"harbor/internal/jsontree"
	"harbor/internal/textutil"
)

// addPrompts adds the operation that gets a prompt, and a skill for each prompt.
func (b catalogBuilder) addPrompts(prompts []jsontree.Value) {
	if len(prompts) == 0 || !b.addBuiltin(getPromptOperation) {
		return
	}
	for _, prompt := range prompts {
		if prompt.GetMember("name").GetText() != "" {
			b.result.Skills = append(b.result.Skills, b.newPromptSkill(prompt))
		}
	}
}

// newPromptSkill describes prompt and how to get it. The text itself is fetched by a call, under policy.
func (b catalogBuilder) newPromptSkill(prompt jsontree.Value) catalog.Skill {
	name, description := prompt.GetMember("name").GetText(), prompt.GetMember("description").GetText()
	title := textutil.TruncateLine(cmp.Or(prompt.GetMember("title").GetText(), name), maxDescriptionBytes)
	var argumentLines strings.Builder
	var requiredArguments jsontree.ObjectBuilder
	for argument := range prompt.GetMember("arguments").IterateItems() {
		argumentName, requirement := argument.GetMember("name").GetText(), "optional"
		if argument.GetMember("required").IsTrue() {
			requirement = "required"
			requiredArguments.AddMember(argumentName, `"…"`)
		}
		fmt.Fprintf(&argumentLines, "\n- `%s` (%s) %s", argumentName, requirement,
			argument.GetMember("description").GetText())
	}
	args := `{"name":` + jsontree.MustEncode(name)
	if argumentLines.Len() > 0 {
		args += `,"arguments":` + requiredArguments.String()
	}
	args += "}"
	content := fmt.Sprintf("# %s\n\n%s\n\nGet the text of this prompt with:\n\n```js\n(%s).data\n```\n%s",
		title, description, b.formatBuiltinCall(getPromptOperation, args), argumentLines.String())
	skill := catalog.Skill{
		ID: name, Title: title, Description: textutil.TruncateLine(description, maxDescriptionBytes),
		Tags: []string{"prompt"}, Content: content, Body: content, Operation: getPromptOperation,
	}
	if len(requiredArguments) == 0 {
		skill.ContentCall = &catalog.SkillCall{
			Target: b.result.Name + "/" + getPromptOperation.Name, Args: jsontree.MustParse(args),
		}
	}
	return skill
}

// convertPromptMessages returns the messages of a prompts/get result as content blocks, each with its role.
func convertPromptMessages(messages jsontree.Value) (blocks []string) {
	for message := range messages.IterateItems() {
		role := jsontree.MustEncode(message.GetMember("role").GetText())
		blocks = append(blocks, setMember(message.GetMember("content"), "role", role))
	}
	return blocks
}
