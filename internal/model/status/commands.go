package status

import (
	"strings"
	"unicode"
)

// ApproveCommand returns the command that releases a step, for a shell.
func (s Status) ApproveCommand(step Step) string {
	command := s.Command("approve") + " --step " + shellQuote(step.ID.String())
	if step.ID.Kind == RevisionStep {
		command += " --revision " + shellQuote(ShortRevision(s.LastAttemptedRevision))
	}
	return command + " --reason '...'"
}

// Command returns a command that acts on the sync, for a shell.
func (s Status) Command(verb string) string {
	return "gitops-ops " + verb + " " + shellQuote(s.Name) + " -n " + shellQuote(s.Namespace)
}

func shellQuote(text string) string {
	needsQuotes := func(r rune) bool {
		isAlphanumeric := r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
		return !isAlphanumeric && !strings.ContainsRune("-_./:@", r)
	}
	if !strings.ContainsFunc(text, needsQuotes) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
