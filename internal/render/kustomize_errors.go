package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// errorHint maps an error of kustomize to a line. It applies if the error comes from the kustomization in dir, and
// contains text.
type errorHint struct {
	dir, text string
	position  object.Position
}

func (s *stage) addErrorHint(in scope, node *yaml.Node, text string) {
	position := object.Position{File: in.file, Line: node.Line}
	s.errorHints = append(s.errorHints, errorHint{dir: in.dir, text: text, position: position})
}

var (
	quotedComponentError = regexp.MustCompile(`(?s)^.*?accumulateDirectory: (".*")$`)
	failedInBase         = regexp.MustCompile(
		`(?s)^.*(?:recursed accumulation of|couldn't make target for) path '` + mountPoint + `/?([^']*)': `)
	alreadyRegistered = regexp.MustCompile(`already registered id: (\S+)`)

	// rewordings are applied in order. The first ones drop kustomize's wrapping, and the later ones drop everything
	// that quotes content.
	rewordings = []struct {
		old *regexp.Regexp
		new string
	}{
		{regexp.MustCompile(`^(accumulating (resources|components): )+`), ""},
		{regexp.MustCompile(`(?s)^accumulation err='(.*)': must build at directory.*`), "$1"},
		{regexp.MustCompile(`accumulation err='[^\n]*?` + errIsFolder.Error() + `': `), ""},
		{regexp.MustCompile("(?s) with config: `\n.*?\n`"), ""},
		{regexp.MustCompile(`\[patch: "(\\.|[^"\\])*"\]`), "the inline patch"},
		{regexp.MustCompile(`(?s)merging from generator .*\}: (id |found multiple)`), "$1"},
		{regexp.MustCompile(`resid\.ResId\{.*?Kind:"(\w*)".*?Name:"([^"]*)".*?\}`), "$1/$2"},
		{regexp.MustCompile(`(?s)(literal sources|for value|in object|decoding|found \d+ in) .*`), "$1 " + object.Redacted},
		{regexp.MustCompile(`:\n\s*`), ": \n"},
		{regexp.MustCompile(`: \n(kind should|apiVersion for|line \d+:)`), ": $1"},
		{regexp.MustCompile("(?s)(node contents|[\n{`]|map\\[).*"), ""},
		{regexp.MustCompile(mountPoint + `/?|` + verbatimSuffix + `[0-9a-f]*`), ""},
	}
)

// problemFromError turns an error of kustomize into a problem that has a position and quotes no Secret.
func (s *stage) problemFromError(err error, root object.Position) object.Problem {
	message, position := s.innermostError(err.Error(), root)
	if problem, found := s.findDuplicate(message); found {
		return problem
	}
	position = s.refinePosition(message, position)
	// Redaction goes first, since a rewording may cut a value in two.
	secret := object.Object{Content: map[string]any{"apiVersion": "v1", "kind": "Secret", "data": s.secrets}}
	message = object.NewRedactor(secret).Redact(message)
	for _, rewording := range rewordings {
		message = rewording.old.ReplaceAllString(message, rewording.new)
	}
	return object.Problem{Position: position, Message: "kustomize: " + strings.TrimRight(message, ": ")}
}

// innermostError strips the wrapping that kustomize adds for each base and component.
// It returns the rest of the message, and the position of the kustomization that failed.
func (s *stage) innermostError(message string, position object.Position) (string, object.Position) {
	for {
		base := failedInBase.FindStringSubmatch(message)
		if base != nil && !quotedComponentError.MatchString(message) {
			message = message[len(base[0]):]
			if basePosition, found := s.kustomizations[path.Clean(base[1])]; found {
				position = basePosition
			}
		}
		component := quotedComponentError.FindStringSubmatch(message)
		if component == nil {
			return message, position
		}
		// A message that cannot be unquoted is dropped, since it cannot be redacted either.
		message, _ = strconv.Unquote(component[1])
	}
}

// findDuplicate turns kustomize's error about a duplicate object into a problem with both positions.
func (s *stage) findDuplicate(message string) (object.Problem, bool) {
	match := alreadyRegistered.FindStringSubmatch(message)
	if match == nil {
		return object.Problem{}, false
	}
	var sameID []source
	for _, candidate := range s.sources {
		if candidate.id.String() == strings.TrimRight(match[1], "':") {
			sameID = append(sameID, candidate)
		}
	}
	if len(sameID) < 2 {
		return object.Problem{}, false
	}
	first := sameID[0].id
	id := object.ID{Group: first.Group, Kind: first.Kind, Namespace: first.Namespace, Name: first.Name}
	return duplicateProblem(id, sameID[1].locate(), sameID[0].locate()), true
}

// refinePosition returns the position of the kustomization's longest hint that occurs in message. With no such hint, it
// returns the kustomization's own position.
func (s *stage) refinePosition(message string, kustomization object.Position) object.Position {
	best := errorHint{position: kustomization}
	for _, candidate := range s.errorHints {
		if len(candidate.text) <= len(best.text) || s.kustomizations[candidate.dir] != kustomization {
			continue
		}
		wholeWord := regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(candidate.text) + `($|\W)`)
		if wholeWord.MatchString(message) {
			best = candidate
		}
	}
	return best.position
}

var (
	unknownField   = regexp.MustCompile(`unknown field "([^"]*)"`)
	embeddedStruct = regexp.MustCompile(`\b[A-Z]\w*\.`)
)

// findFieldProblem decodes one field of a kustomization as kustomize will, so that an error can be given a line.
func findFieldProblem(file, key string, line int, value *yaml.Node) (object.Problem, bool) {
	data, _ := json.Marshal(map[string]any{key: document.Value(value)}) // JSON values always encode
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(new(types.Kustomization))
	if err == nil {
		return object.Problem{}, false
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		found, _, _ := strings.Cut(mismatch.Value, " ") // a number is followed by its value
		field := embeddedStruct.ReplaceAllString(mismatch.Field, "")
		return problemAt(file, line, fmt.Sprintf("%s has a value of the wrong type (%s)", field, found)), true
	}
	match := unknownField.FindStringSubmatch(err.Error())
	if match == nil {
		return problemAt(file, line, key+" is not valid"), true
	}
	document.Walk(value, func(node *yaml.Node) {
		if document.Field(node, match[1]) != nil && match[1] != key {
			line = document.Line(node, match[1])
		}
	})
	return problemAt(file, line, match[0]+" in a kustomization"), true
}
