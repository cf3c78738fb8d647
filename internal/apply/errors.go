package apply

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// schemaMismatches identify a manifest that does not fit its kind's schema, for which the server answers 500.
var schemaMismatches = []string{
	"failed to create typed patch object",
	"failed to convert new object",
	"failed to create manager for existing fields",
}

// The server prints a mistyped value as a Go value, in which a short secret would escape redaction.
var quotedGoValue = regexp.MustCompile(`, got &?[^\n]*`)

// The server prints a number or a boolean with no quotes, so a short one would escape redaction too.
var invalidNumber = regexp.MustCompile(`( value: )(-?[0-9.]+|true|false)\b`)

// Explain classifies an action's error, and gives it a message with no secret value.
func Explain(err error, action plan.Action, redactor object.Redactor) *plan.Error {
	message := err.Error()
	if action.ID.IsSecret() || len(action.Write.Manifest.SecretFields) > 0 {
		message = redactOwnValues(message, action)
	}
	immutable := IsImmutable(err)
	if immutable && !action.Write.Recreates && action.Write.Drift == "" {
		message += "; " + plan.AdviseOnImmutable(action.Write.HoldsData)
	}
	return &plan.Error{Class: classify(err), Message: redactor.Redact(message), Immutable: immutable}
}

// redactOwnValues hides the secret values of the action's manifest and of its live object.
func redactOwnValues(message string, action plan.Action) string {
	message = quotedGoValue.ReplaceAllString(message, "")
	message = invalidNumber.ReplaceAllString(message, "${1}"+object.Redacted)
	manifest := action.Write.Manifest
	secrets := []object.Object{manifest}
	if action.Live != nil {
		secrets = append(secrets, object.Object{Content: action.Live.Content, SecretFields: manifest.SecretFields})
	}
	return object.NewRedactor(secrets...).Redact(message)
}

// ErrSealed says that an object's secret values are neither in the record nor available from the source.
var ErrSealed = errors.New("the record holds no secret values, and the source no longer yields these; " +
	"they return with a revision that passes")

func classify(err error) plan.ErrorClass {
	switch {
	case apierrors.IsConflict(err) || errors.Is(err, ErrExists):
		return plan.Raced
	case apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err):
		return plan.Refused
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err):
		return plan.Rejected
	case errors.Is(err, ErrSealed) || errors.Is(err, ErrCannotExpand):
		return plan.Rejected
	}
	for _, mismatch := range schemaMismatches {
		if strings.Contains(err.Error(), mismatch) {
			return plan.Rejected
		}
	}
	return plan.Transient
}

// IsImmutable reports whether one of the reasons why the server refused an update is that a field cannot change.
func IsImmutable(err error) bool {
	if reason, isDenial := denialOf(err); isDenial {
		return kinds.SaysImmutable(reason)
	}
	saysImmutable := func(cause metav1.StatusCause) bool { return kinds.SaysImmutable(cause.Message) }
	return apierrors.IsInvalid(err) && slices.ContainsFunc(causesOf(err), saysImmutable)
}

// denialPrefix is how the server introduces the words of a webhook or an admission policy.
var denialPrefix = regexp.MustCompile(`denied (the )?request: `)

// denialOf returns the reason that a webhook or an admission policy gave for refusing a request.
func denialOf(err error) (reason string, isDenial bool) {
	refusal, isRefusal := errors.AsType[*apierrors.StatusError](err)
	if !isRefusal {
		return "", false
	}
	parts := denialPrefix.Split(refusal.ErrStatus.Message, 2)
	return parts[len(parts)-1], len(parts) == 2
}

func causesOf(err error) []metav1.StatusCause {
	refusal, isRefusal := errors.AsType[*apierrors.StatusError](err)
	if !isRefusal || refusal.ErrStatus.Details == nil {
		return nil
	}
	return refusal.ErrStatus.Details.Causes
}
