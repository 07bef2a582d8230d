package toolset

import (
	"fmt"
	"unicode/utf16"

	"harbor/internal/catalog"
	"harbor/internal/jsontree"
	"harbor/internal/textutil"
)

// truncateSkill returns as much of a skill as fits in limit bytes, with the script that reads the rest.
func truncateSkill(skill *catalog.Skill, limit int) string {
	if len(skill.Content) <= limit {
		return skill.Content
	}
	formatSuffix := func(offset int) string {
		return fmt.Sprintf("\n(%d bytes in all; for the rest, run in %s: skills.find(s => s.id === "+
			"%s).content.slice(%d)) %s",
			len(skill.Content), toolSkills, jsontree.MustEncode(skill.ID), offset, truncationMarker)
	}
	prefix := textutil.GetPrefix(skill.Content, limit-len(formatSuffix(limit)))
	return prefix + formatSuffix(len(utf16.Encode([]rune(prefix))))
}
