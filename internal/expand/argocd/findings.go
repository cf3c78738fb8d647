package argocd

import (
	"fmt"
	"slices"
	"strings"
)

// Field leads to a field of an object, by its keys and by the indexes of lists.
type Field []string

func specField(keys ...string) Field { return append(Field{"spec"}, keys...) }

func (f Field) with(keys ...string) Field { return append(slices.Clip(f), keys...) }

func (f Field) String() string { return strings.Join(f, ".") }

// Note says something about a field of an Application.
type Note struct {
	Field   Field
	Message string
}

// Findings are the notes on an Application.
type Findings struct {
	// Obstacles say why only Argo CD can carry it out. If there is one, the other notes do not count.
	Obstacles []Note
	// Problems say why it is wrong.
	Problems, Warnings []Note
}

func (f *Findings) leave(at Field, format string, args ...any) {
	f.Obstacles = append(f.Obstacles, Note{at, fmt.Sprintf(format, args...)})
}

func (f *Findings) fail(at Field, format string, args ...any) {
	f.Problems = append(f.Problems, Note{at, fmt.Sprintf(format, args...)})
}

func (f *Findings) warn(at Field, format string, args ...any) {
	f.Warnings = append(f.Warnings, Note{at, fmt.Sprintf(format, args...)})
}
