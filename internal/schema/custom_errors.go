package schema

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

var (
	// The validator reports a failed anyOf, oneOf or the like on the root, and names the field only in its text.
	alternativesError = regexp.MustCompile(`^"(.*)" (must (?:not )?validate .*)$`)
	// The value follows a wrong type or format, in quotes.
	wrongFormatError = regexp.MustCompile(`^must be of type ([^:]*)`)
	// The number follows a complaint that it does not fit its format.
	outOfRangeError = regexp.MustCompile(`must be of type \w+ with format (\w+) in (.*)$`)
)

// faultsOfErrors rewords the errors of the API server's validators, without the values that they quote.
func faultsOfErrors(errs field.ErrorList, content map[string]any) []Fault {
	var faults []Fault
	for _, err := range errs {
		path, problem := pathOfError(err), describeError(err)
		if match := alternativesError.FindStringSubmatch(err.Detail); match != nil {
			path, problem = match[1], match[2]
		} else if match := outOfRangeError.FindStringSubmatch(err.Detail); match != nil {
			path, problem = match[2], "must fit the format "+match[1]
		}
		fault := Fault{Field: parseServerPath(path, content), problem: problem}
		isDroppedNull := err.Type == field.ErrorTypeTypeInvalid && fault.Field.in(content) == nil
		if !isDroppedNull {
			faults = append(faults, fault)
		}
	}
	sortFaults(faults)
	return faults
}

// sortFaults makes the order the same in each run. The validators go through maps.
func sortFaults(faults []Fault) {
	slices.SortFunc(faults, func(a, b Fault) int {
		return cmp.Or(strings.Compare(a.Field.String(), b.Field.String()), strings.Compare(a.problem, b.problem))
	})
}

func pathOfError(err *field.Error) string {
	var root *field.Path
	if err.Field == root.String() {
		return ""
	}
	return err.Field
}

func describeError(err *field.Error) string {
	switch err.Type {
	case field.ErrorTypeRequired:
		return isRequired
	case field.ErrorTypeDuplicate:
		return "repeats an earlier item"
	case field.ErrorTypeNotSupported:
		values := strings.TrimPrefix(err.Detail, "supported values: ")
		return mustBeOneOf(strings.Split(strings.ReplaceAll(values, `"`, ""), ", "))
	}
	_, detail, isAboutBody := strings.Cut(err.Detail, " in body ")
	if !isAboutBody {
		return err.Detail
	}
	if match := wrongFormatError.FindStringSubmatch(detail); match != nil {
		return "must be of type " + match[1]
	}
	return detail
}

// addValidatorFaults adds the faults that say something new about their fields.
func addValidatorFaults(faults, more []Fault) []Fault {
	for _, fault := range more {
		if !slices.ContainsFunc(faults, fault.repeats) {
			faults = append(faults, fault)
		}
	}
	return faults
}

// repeats reports whether an earlier fault has the same cause.
func (f Fault) repeats(earlier Fault) bool {
	if slices.Equal(f.Field, earlier.Field) {
		return true
	}
	if f.problem != isRequired || !earlier.isUnknownField || earlier.IsWarning {
		return false
	}
	last := len(f.Field) - 1
	isSibling := last == len(earlier.Field)-1 && slices.Equal(f.Field[:last], earlier.Field[:last])
	return isSibling && earlier.advice == didYouMean(f.Field[last].Key)
}
