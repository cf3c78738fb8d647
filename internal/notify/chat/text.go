package chat

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/notice"
)

// Group is one or more messages with the same event and revision.
type Group []notice.Message

// Sizes are in bytes. With these limits a title, the commit and one Sync always fit in maxText.
const (
	maxText    = 1950 // Discord takes 2,000 characters, and the others more.
	maxName    = 320
	maxField   = 120
	maxReason  = 500
	maxCommand = 450
	// roomForRest is kept for the count of the Syncs that are not described.
	roomForRest = 30
	// maxDescribed Syncs of a group have their step, reason and command shown. The others are named.
	maxDescribed = 3
)

func (g Group) title() string {
	who, is, was := inert(g[0].Sync.String(), maxName), "is", "was"
	if len(g) > 1 {
		who, is, was = fmt.Sprintf("%d Syncs", len(g)), "are", "were"
	}
	switch g[0].Event {
	case v1alpha1.NotifyFailed:
		return who + " failed"
	case v1alpha1.NotifyHeld:
		return who + " " + is + " held"
	case v1alpha1.NotifyRolledBack:
		return who + " " + was + " rolled back"
	default:
		return who + " " + is + " ready"
	}
}

// details returns the lines under the title.
func (g Group) details() string {
	text := describeCommit(g[0])
	if len(g) == 1 {
		return strings.TrimSpace(text + describeState(g[0]))
	}
	room := maxText - len(g.title())
	rest, label := g, "Syncs:"
	for _, message := range g[:min(len(g), maxDescribed)] {
		entry := "\n" + inert(message.Sync.String(), maxName) + "\n" + describeState(message)
		if message.Event == v1alpha1.NotifyReady || len(text)+len(entry)+roomForRest > room {
			break
		}
		text += entry
		rest, label = rest[1:], "\nAlso:"
	}
	if len(rest) > 0 {
		text += label
	}
	for i, message := range rest {
		name := " " + inert(message.Sync.String(), maxName)
		if len(text)+len(name)+roomForRest > room {
			text += fmt.Sprintf(" … %d more", len(rest)-i)
			break
		}
		text += name
	}
	return strings.TrimSpace(text)
}

// markdown puts the details in a code block, where nothing formats, links or mentions.
func (g Group) markdown() string {
	details := g.details()
	if details == "" {
		return g.title()
	}
	return g.title() + "\n```\n" + details + "\n```"
}

var fullHash = regexp.MustCompile(`(:[0-9a-f]{12})[0-9a-f]{28,}$`)

func describeCommit(message notice.Message) string {
	return line("Revision", inert(fullHash.ReplaceAllString(message.Revision, "$1"), maxField)) +
		line("Commit", inert(message.Subject, maxField)) +
		line("Author", inert(message.Author, maxField))
}

func describeState(message notice.Message) string {
	step := inert(message.Step.String(), maxField)
	if step != "" && message.MoreSteps > 0 {
		step += fmt.Sprintf(" (and %d more)", message.MoreSteps)
	}
	return line("Step", step) + line("Reason", inert(message.Reason, maxReason)) + line("Run", commandOf(message))
}

// commandOf returns "" for a command that cannot be shown exactly, since a changed one might do something else.
func commandOf(message notice.Message) string {
	if inert(message.Command, maxCommand) != message.Command {
		return ""
	}
	return message.Command
}

func line(label, value string) string {
	if value == "" {
		return ""
	}
	return label + ": " + value + "\n"
}

const zeroWidthSpace = "\u200b"

var (
	// A backtick would end a code block. Angle brackets make mentions and links, and braces make dates in Teams.
	markupBreaker = strings.NewReplacer("`", "'", "<", "‹", ">", "›", "://", ":"+zeroWidthSpace+"//",
		"](", "]"+zeroWidthSpace+"(", "{{", "{"+zeroWidthSpace+"{")
	// The @ of main@sha1:… mentions nobody, and commands need it.
	mention = regexp.MustCompile(`(?i)\B@|@(?:everyone|here|channel)`)
)

// inert returns a user's text as one line of at most limit bytes, which mentions nobody and links nowhere.
func inert(text string, limit int) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return -1
	}, strings.Join(strings.Fields(text), " "))
	text = mention.ReplaceAllStringFunc(markupBreaker.Replace(text), func(match string) string {
		return "@" + zeroWidthSpace + match[1:]
	})
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len("…")], "") + "…"
}
