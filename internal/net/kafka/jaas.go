package kafka

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"flume-agent/flume"
)

// loginModule is one statement of a JAAS configuration: class flag key=value ... ;
type loginModule struct {
	class   string
	options map[string]string
}

func (m loginModule) is(class string) bool       { return strings.HasSuffix(m.class, "."+class) }
func (m loginModule) enabled(option string) bool { return strings.EqualFold(m.options[option], "true") }

// findLoginModule reads the module from inline or, if that is empty, from the JVM's JAAS file.
// No error quotes the text, which holds passwords.
func findLoginModule(inline string, system flume.System) (loginModule, error) {
	if inline != "" {
		return parseLoginModule(jaasTokens(inline))
	}
	// Java takes a second = to mean "this file alone".
	path := strings.TrimPrefix(strings.TrimPrefix(system["java.security.auth.login.config"], "="), "file:")
	if path == "" {
		return loginModule{}, errors.New("is needed for SASL, unless -Djava.security.auth.login.config names a JAAS file")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return loginModule{}, fmt.Errorf("is not set, and the JAAS file cannot be read: %w", err)
	}
	module, err := parseClientEntry(jaasTokens(strings.TrimPrefix(string(text), "\ufeff")))
	if err != nil {
		return module, fmt.Errorf("is not set, and in %s %w", path, err)
	}
	for name, value := range system {
		for key, option := range module.options {
			module.options[key] = strings.ReplaceAll(option, "${"+name+"}", value)
		}
	}
	return module, nil
}

// jaasTokens splits text into words, strings with their quotes, and punctuation.
func jaasTokens(text string) []string {
	token := regexp.MustCompile(`//[^\r\n]*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[^\s{};="']+|\S`)
	return slices.DeleteFunc(token.FindAllString(text, -1), func(t string) bool {
		return strings.HasPrefix(t, "//") || strings.HasPrefix(t, "/*")
	})
}

func parseClientEntry(tokens []string) (loginModule, error) {
	for i := 1; i < len(tokens); i++ {
		if tokens[i] == "{" && unquote(tokens[i-1]) == "KafkaClient" {
			return parseLoginModule(tokens[i+1:])
		}
	}
	return loginModule{}, errors.New("there is no KafkaClient entry")
}

func parseLoginModule(tokens []string) (loginModule, error) {
	flags := []string{"required", "requisite", "sufficient", "optional"}
	if len(tokens) < 2 || !slices.Contains(flags, strings.ToLower(tokens[1])) {
		return loginModule{}, errors.New(`the login module must begin with its class and the word "required"`)
	}
	module := loginModule{class: tokens[0], options: map[string]string{}}
	for rest := tokens[2:]; len(rest) > 0 && rest[0] != ";" && rest[0] != "}"; rest = rest[3:] {
		if len(rest) < 3 || rest[1] != "=" || slices.Contains([]string{";", "=", "{", "}", `"`, "'"}, rest[2]) {
			return loginModule{}, fmt.Errorf(`option %d of the login module is not of the form key="value"`, len(module.options)+1)
		}
		module.options[rest[0]] = unquote(rest[2])
	}
	return module, nil
}

// unquote reads a string as Java's StreamTokenizer does: a backslash makes the next character plain.
func unquote(token string) string {
	if len(token) < 2 || token[0] != '"' && token[0] != '\'' {
		return token
	}
	return strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\r`, "\r", `\`, "").Replace(token[1 : len(token)-1])
}
