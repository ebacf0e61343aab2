package cluster

import (
	"fmt"
	"slices"
	"strings"
)

// maxListed bounds the objects that one message names.
const maxListed = 100

// JoinLines joins at most limit lines, and says how many it left out.
func JoinLines(lines []string, limit int, separator string) string {
	if len(lines) > limit {
		lines = append(slices.Clone(lines[:limit]), fmt.Sprintf("and %d more", len(lines)-limit))
	}
	return strings.Join(lines, separator)
}

// Bullets is a bounded list. Terraform does not re-wrap lines that are indented.
func Bullets(lines []string) string { return "  - " + JoinLines(lines, maxListed, "\n  - ") }
