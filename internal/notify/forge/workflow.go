package forge

import (
	"crypto/rand"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// Level is the severity of an Annotation.
type Level string

// The levels, named as their workflow commands.
const (
	LevelError   Level = "error"
	LevelWarning Level = "warning"
)

// Annotation is a message that GitHub shows beside a line of the pull request.
type Annotation struct {
	Level Level
	// File is relative to the repository's root. If it is empty, the message is about the whole job.
	File string
	// Line counts from 1; 0 is the whole file.
	Line           int
	Title, Message string
}

// Annotates reports whether this is a job on GitHub, which shows annotations.
// GitHub shows at most ten errors and ten warnings of a step. Gitea and Forgejo show none.
func Annotates(getenv func(string) string) bool { return environment(getenv).forge() == gitHub }

// ReadsCommands reports whether a runner looks for workflow commands in this
// job's output, so that users' text needs Quote. Gitea's and Forgejo's do too.
func ReadsCommands(getenv func(string) string) bool {
	forge := environment(getenv).forge()
	return forge == gitHub || forge == gitea
}

var commandPattern = regexp.MustCompile(`(?m)^[\s\p{Z}]*::|\r|##\[`)

// ContainsCommand reports whether a runner could read part of a text as a workflow command.
func ContainsCommand(text string) bool { return commandPattern.MatchString(text) }

var (
	messageEscaper  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	propertyEscaper = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// WriteAnnotations writes one workflow command for each annotation. w must be at the start of a line, and Quote must
// not be in effect.
func WriteAnnotations(w io.Writer, annotations []Annotation) error {
	var commands strings.Builder
	for _, a := range annotations {
		if a.Level != LevelError && a.Level != LevelWarning {
			return fmt.Errorf("an annotation's level is %q, and must be error or warning", a.Level)
		}
		commands.WriteString("::" + string(a.Level) + a.properties() + "::" + messageEscaper.Replace(a.Message) + "\n")
	}
	_, err := io.WriteString(w, commands.String())
	return err
}

func (a Annotation) properties() string {
	var properties []string
	if a.File != "" {
		properties = append(properties, "file="+propertyEscaper.Replace(a.File))
		if a.Line > 0 {
			properties = append(properties, "line="+strconv.Itoa(a.Line))
		}
	}
	if a.Title != "" {
		properties = append(properties, "title="+propertyEscaper.Replace(a.Title))
	}
	if len(properties) == 0 {
		return ""
	}
	return " " + strings.Join(properties, ",")
}

// StopCommands makes the runner take what follows as plain text, until resume is called. w must be
// the stream that the text goes to, since the runner keeps no order between stdout and stderr.
func StopCommands(w io.Writer) (resume func() error, err error) {
	// Text that could guess the token could end the quotation.
	token := rand.Text()
	if _, err := fmt.Fprintf(w, "::stop-commands::%s\n", token); err != nil {
		return nil, err
	}
	return func() error {
		// The text may have left its last line open.
		_, err := fmt.Fprintf(w, "\n::%s::\n", token)
		return err
	}, nil
}
