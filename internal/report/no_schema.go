package report

import (
	"fmt"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// NoSchema counts and names the kinds that were not checked against a schema.
func NoSchema(counts []object.KindCount) string {
	total := 0
	var kinds []string
	for _, count := range counts {
		total += count.Objects
		kinds = append(kinds, fmt.Sprintf("%d %s", count.Objects, count.Kind))
	}
	return "no schema for " + status.Count(total, "object") + ": " + strings.Join(kinds, ", ")
}
