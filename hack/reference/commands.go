package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gitops-ops/gitops-ops/internal/cli"
)

// command is the help of one command.
type command struct {
	Name, Anchor, Usage, Short, Long, Example string
	Flags                                     []row
	// SharedFlags names the command's flags that are described once for several commands.
	SharedFlags []string
}

// minSharers is how many commands must have a flag for it to be described only once.
const minSharers = 3

// extractSharedFlags takes from the commands those flags that several have, with the same meaning.
func extractSharedFlags(commands []command) (shared []row) {
	sharers := map[row]int{}
	for _, each := range commands {
		for _, flag := range each.Flags {
			sharers[flag]++
		}
	}
	for i, each := range commands {
		commands[i].Flags = nil
		for _, flag := range each.Flags {
			if sharers[flag] < minSharers {
				commands[i].Flags = append(commands[i].Flags, flag)
				continue
			}
			commands[i].SharedFlags = append(commands[i].SharedFlags, code(longFlag.FindString(flag.Name)))
			if !slices.Contains(shared, flag) {
				shared = append(shared, flag)
			}
		}
	}
	return shared
}

var longFlag = regexp.MustCompile(`--[a-z-]+`)

func describeCommands() (commands []command, globalFlags []row) {
	root := cli.Commands()
	var visit func(*cobra.Command)
	visit = func(parent *cobra.Command) {
		for _, each := range parent.Commands() {
			switch {
			case each.Hidden:
			case each.HasSubCommands() && each.Name() != "completion":
				visit(each)
			default:
				commands = append(commands, describeCommand(each))
			}
		}
	}
	visit(root)
	return commands, describeFlags(root.PersistentFlags())
}

func describeCommand(c *cobra.Command) command {
	name := strings.TrimPrefix(c.CommandPath(), c.Root().Name()+" ")
	var example []string
	for line := range strings.Lines(c.Example) {
		example = append(example, strings.TrimSpace(line))
	}
	return command{
		Name:    name,
		Anchor:  strings.ReplaceAll(name, " ", "-"),
		Usage:   c.Parent().CommandPath() + " " + c.Use,
		Short:   c.Short,
		Long:    c.Long,
		Example: strings.Join(example, "\n"),
		Flags:   describeFlags(c.LocalFlags()),
	}
}

func describeFlags(flags *pflag.FlagSet) (rows []row) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "--" + flag.Name
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		value, usage := pflag.UnquoteUsage(flag)
		described := row{Name: strings.TrimSpace(name + " " + value), Meaning: usage}
		if !slices.Contains([]string{"", "false", "[]", "0", "0s"}, flag.DefValue) {
			described.Default = code(flag.DefValue)
		}
		rows = append(rows, described)
	})
	return rows
}
