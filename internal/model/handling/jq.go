package handling

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/itchyny/gojq"
	"k8s.io/utils/lru"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// jqTimeout keeps an expression that runs away from stopping its sync. Argo CD allows as long.
const jqTimeout = time.Second

// compiledJQ maps an expression's text to its *gojq.Code.
var compiledJQ = lru.New(512)

// compileJQ returns a program that yields the path of each field that an expression selects.
func compileJQ(expression string) (*gojq.Code, error) {
	if known, found := compiledJQ.Get(expression); found {
		return known.(*gojq.Code), nil
	}
	query, err := gojq.Parse("path(" + expression + ")")
	if err != nil {
		return nil, err
	}
	code, err := gojq.Compile(query)
	if err == nil {
		compiledJQ.Add(expression, code)
	}
	return code, err
}

var escapePointer = strings.NewReplacer("~", "~0", "/", "~1")

// selectedByJQ returns a JSON pointer for each field that valid expressions select in a manifest.
// An expression that does not fit the manifest selects nothing, as in Argo CD.
func selectedByJQ(expressions []string, manifest map[string]any) (pointers []string) {
	if len(expressions) == 0 {
		return nil
	}
	var input map[string]any
	text, _ := json.Marshal(manifest) // jq takes only the types that encoding/json gives
	_ = json.Unmarshal(text, &input)

	ctx, cancel := context.WithTimeout(context.Background(), jqTimeout)
	defer cancel()
	for _, expression := range expressions {
		code, err := compileJQ(expression)
		if err != nil {
			continue
		}
		results := code.RunWithContext(ctx, input)
		for result, ok := results.Next(); ok && ctx.Err() == nil; result, ok = results.Next() {
			var pointer strings.Builder
			for _, key := range object.List(result) {
				pointer.WriteString("/" + escapePointer.Replace(fmt.Sprint(key)))
			}
			if pointer.Len() > 0 && !slices.Contains(identityPointers, pointer.String()) {
				pointers = append(pointers, pointer.String())
			}
		}
	}
	return pointers
}
