package handling

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fluxcd/pkg/runtime/cel"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/lru"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// evaluationTimeout keeps an expression that runs away from stopping its sync.
const evaluationTimeout = 100 * time.Millisecond

// compiled maps an expression's text to its *cel.Expression.
var compiled = lru.New(512)

func compile(text string) (*cel.Expression, error) {
	if known, found := compiled.Get(text); found {
		return known.(*cel.Expression), nil
	}
	expression, err := cel.NewExpression(text)
	if err != nil {
		firstLine, _, _ := strings.Cut(err.Error(), "\n")
		return nil, errors.New(firstLine)
	}
	compiled.Add(text, expression)
	return expression, nil
}

func validateExpressions(expressions v1alpha1.HealthExpressions) error {
	if expressions.Current == "" {
		return errors.New("current is missing")
	}
	for _, text := range []string{expressions.InProgress, expressions.Failed, expressions.Current} {
		if text == "" {
			continue
		}
		if _, err := compile(text); err != nil {
			return err
		}
	}
	return nil
}

// HealthOf returns the health rule that a list of expressions has for an object, or nil.
// An entry for the object's kind wins over one for its whole group.
func HealthOf(id object.ID, all []v1alpha1.HealthExpressions) *policydata.Health {
	for _, kind := range []string{id.Kind, ""} {
		for _, expressions := range all {
			group := schema.FromAPIVersionAndKind(expressions.APIVersion, "").Group
			if group == id.Group && expressions.Kind == kind {
				rule := policydata.Rule{Layer: policydata.Repository, Name: "healthCheckExprs", Position: object.Position{File: "spec"}}
				return &policydata.Health{Expressions: &expressions, Rule: rule}
			}
		}
	}
	return nil
}

// Outcome is the expression that is true of an object.
type Outcome int

// The outcomes. InProgress is also for an object of which no expression is true.
const (
	InProgress Outcome = iota
	Failed
	Current
)

// Evaluate tries the expressions in Flux's order. An error mostly means that the object has no status yet.
func Evaluate(expressions v1alpha1.HealthExpressions, live map[string]any) (Outcome, error) {
	ctx, cancel := context.WithTimeout(context.Background(), evaluationTimeout)
	defer cancel()
	texts := []string{InProgress: expressions.InProgress, Failed: expressions.Failed, Current: expressions.Current}
	for outcome, text := range texts {
		if text == "" {
			continue
		}
		expression, err := compile(text)
		if err != nil {
			return InProgress, err
		}
		isTrue, err := expression.EvaluateBoolean(ctx, live)
		if err != nil {
			return InProgress, fmt.Errorf("healthCheckExprs: %w", err)
		}
		if isTrue {
			return Outcome(outcome), nil
		}
	}
	return InProgress, nil
}
