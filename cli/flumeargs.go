package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// flumeAbbreviations is Flume's short options of several letters.
var flumeAbbreviations = map[string]string{"user": "conf-user", "pwd": "conf-password", "prov": "conf-provider"}

// translateFlumeArgs rewrites what flume-ng takes and cobra would misread, such as -name for --name.
func translateFlumeArgs(root *cobra.Command, args []string) []string {
	args = slices.Clone(args)
	command, _, err := root.Find(args[:min(len(args), 1)])
	if err != nil {
		return args
	}
	flags := command.Flags()
	flags.AddFlagSet(command.InheritedFlags())
	for i := 1; i < len(args) && args[i] != "--"; i++ {
		option, isOption := strings.CutPrefix(args[i], "-")
		if !isOption {
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimPrefix(option, "-"), "=")
		if long, ok := flumeAbbreviations[name]; ok {
			name = long
		}
		flag := flags.Lookup(name)
		switch {
		case flag != nil && hasValue:
			args[i] = "--" + name + "=" + value
		case flag != nil:
			args[i] = "--" + name
		case len(option) == 1:
			flag = flags.ShorthandLookup(option)
		case isJavaAgentOption(option):
			args[i] = "-X" + option
		}
		if flag != nil && !hasValue && flag.NoOptDefVal == "" {
			i++ // The value stays as it is, whatever it looks like.
		}
	}
	return args
}
