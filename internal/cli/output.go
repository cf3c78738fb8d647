package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/report"
)

// format is the value of -o.
type format string

const (
	textFormat     format = "text"
	markdownFormat format = "markdown"
	jsonFormat     format = "json"
)

// formatChoice is a flag value that accepts only the allowed formats.
type formatChoice struct {
	chosen  *format
	allowed []string
}

func (c formatChoice) String() string { return string(*c.chosen) }
func (c formatChoice) Type() string   { return strings.Join(c.allowed, "|") }

func (c formatChoice) Set(value string) error {
	*c.chosen = format(value)
	if !slices.Contains(c.allowed, value) {
		last := len(c.allowed) - 1
		return fmt.Errorf("use %s or %s", strings.Join(c.allowed[:last], ", "), c.allowed[last])
	}
	return nil
}

// addFormatFlag adds -o, which offers text, JSON and the extra formats.
func addFormatFlag(command *cobra.Command, extra ...format) *format {
	choice := formatChoice{chosen: new(textFormat)}
	for _, each := range slices.Concat([]format{textFormat}, extra, []format{jsonFormat}) {
		choice.allowed = append(choice.allowed, string(each))
	}
	command.Flags().VarP(choice, "output", "o", "format of the result")
	completions := cobra.FixedCompletions(choice.allowed, cobra.ShellCompDirectiveNoFileComp)
	_ = command.RegisterFlagCompletionFunc("output", completions) // the flag exists
	return choice.chosen
}

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func styleFor(file *os.File) report.Style {
	return report.Style{Color: isTerminal(file) && os.Getenv("NO_COLOR") == ""}
}

// startProgress reports on stderr until stop is called.
func (a *app) startProgress() (progress *report.Progress, stop func()) {
	progress = &report.Progress{Out: a.stderr, Style: styleFor(a.stderr), Now: time.Now}
	if isTerminal(a.stderr) {
		progress.Size = func() (int, int) {
			if columns, rows, err := term.GetSize(int(a.stderr.Fd())); err == nil && columns > 0 && rows > 0 {
				return columns, rows
			}
			return 80, 24
		}
	}
	ticker := time.NewTicker(time.Second)
	stopped := make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				progress.Tick()
			case <-stopped:
				return
			}
		}
	}()
	return progress, func() {
		close(stopped)
		progress.Close()
	}
}

func (a *app) printStatus(current status.Status, outputFormat format) error {
	if outputFormat == jsonFormat {
		return printJSON(a.stdout, current)
	}
	_, err := fmt.Fprint(a.stdout, styleFor(a.stdout).Status(current, time.Now()))
	return err
}

func printJSON[T status.Status | []status.Status | review.Report | history.History](out io.Writer, result T) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		return err
	}
	_, err := io.WriteString(out, report.CleanJSON(text.String()))
	return err
}

func (a *app) println(text string) error {
	_, err := fmt.Fprintln(a.stdout, report.Clean(text))
	return err
}

func (a *app) warn(text string) { fmt.Fprintln(a.stderr, "warning:", report.Clean(text)) }

// requireReady returns an error with the status exitUnhealthy unless every sync is Ready.
func requireReady(statuses ...status.Status) error {
	for _, current := range statuses {
		if current.Phase != status.Ready {
			return exitCodeError{status: exitUnhealthy}
		}
	}
	return nil
}
