// Package limit holds the bounds on how much data a repository, a pod or a caller can make this process hold.
// It takes the --limit flag, and provides each bound's value and error.
// Like the memory that they protect, the limits belong to the whole process. They are set before any work begins.
package limit

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Limit is one bound.
type Limit struct {
	name    string
	value   int64
	isBytes bool
}

// The limits. docs/reference/limits.md explains each.
var (
	RepositorySize  = &Limit{"repository-size", 1 << 30, true}
	RepositoryFiles = &Limit{"repository-files", 1_000_000, false}
	GitObjects      = &Limit{"git-objects", 1_000_000, false}
	GitObjectSize   = &Limit{"git-object-size", 128 << 20, true}
	FileSize        = &Limit{"file-size", 32 << 20, true}
	Objects         = &Limit{"objects", 50_000, false}
	YAMLDepth       = &Limit{"yaml-depth", 500, false}
	YAMLAliases     = &Limit{"yaml-aliases", 8 << 20, true}
	ChartSize       = &Limit{"chart-size", 100 << 20, true}
	ReplySize       = &Limit{"reply-size", 8 << 20, true}
	WebhookSize     = &Limit{"webhook-size", 4 << 20, true}
)

var allLimits = []*Limit{
	RepositorySize, RepositoryFiles, GitObjects, GitObjectSize, FileSize, Objects,
	YAMLDepth, YAMLAliases, ChartSize, ReplySize, WebhookSize,
}

// The range in which a limit can be set.
const (
	minValue = 10      // leaves room for the data that we write ourselves
	maxValue = 1 << 50 // leaves room to multiply a limit without overflow
)

// ErrExceeded is wrapped by the error of every exceeded limit.
var ErrExceeded = errors.New("a limit is exceeded")

// Value returns the largest amount that is allowed.
func (l *Limit) Value() int64 { return l.value }

// String formats the value for people, such as "32 MiB".
func (l *Limit) String() string {
	if !l.isBytes {
		return strconv.FormatInt(l.value, 10)
	}
	size, units := l.value, []string{"bytes", "KiB", "MiB", "GiB"}
	for len(units) > 1 && size%1024 == 0 {
		size /= 1024
		units = units[1:]
	}
	return fmt.Sprint(size, " ", units[0])
}

// Exceeded returns the error for exceeding the limit. It puts the limit's value in place of the %s in message,
// and adds how to raise the limit.
func (l *Limit) Exceeded(message string) error {
	return exceededError(strings.Replace(message, "%s", l.String(), 1) + "; --limit " + l.name + " raises that")
}

type exceededError string

func (e exceededError) Error() string { return string(e) }
func (e exceededError) Unwrap() error { return ErrExceeded }

// Flag sets limits from NAME=VALUE,… and is a pflag.Value.
type Flag struct{}

func (Flag) Type() string   { return "NAME=VALUE" }
func (Flag) String() string { return "" }

func (Flag) Set(settings string) error {
	for setting := range strings.SplitSeq(settings, ",") {
		name, text, _ := strings.Cut(setting, "=")
		i := slices.IndexFunc(allLimits, func(l *Limit) bool { return l.name == name })
		if i < 0 {
			return fmt.Errorf("no limit is named %q; there are %s", name, strings.ReplaceAll(Settings(), ",", ", "))
		}
		quantity, err := resource.ParseQuantity(text)
		value := quantity.Value()
		isWholeNumber := err == nil && quantity.CmpInt64(value) == 0
		if !isWholeNumber || value < minValue || value > maxValue {
			return fmt.Errorf("%s needs a whole number of at least %d, perhaps with Ki, Mi or Gi, such as %s",
				name, minValue, allLimits[i].setting())
		}
		allLimits[i].value = value
	}
	return nil
}

func (l *Limit) setting() string {
	if l.isBytes {
		return l.name + "=" + resource.NewQuantity(l.value, resource.BinarySI).String()
	}
	return l.name + "=" + l.String()
}

// Settings returns every limit, as Flag reads them.
func Settings() string {
	settings := make([]string, len(allLimits))
	for i, l := range allLimits {
		settings[i] = l.setting()
	}
	return strings.Join(settings, ",")
}
