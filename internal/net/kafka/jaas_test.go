package kafka

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/internal/net/tlsconf/tlstest"
)

const jaasFile = `/* KafkaClient { not.This required; }; */
Client { zoo.Keeper required username="zk"; };
KafkaClient { // the agent's
  com.sun.security.auth.module.Krb5LoginModule REQUIRED
  useKeyTab=true keyTab = "${user.home}/flume.keytab"
  principal='flume/host@EXAMPLE.COM' password="a\"b\\c;//}";
};
`

func TestJAASFileAsPeopleSaveIt(t *testing.T) {
	want := map[string]string{"useKeyTab": "true", "keyTab": "/home/flume.keytab", "principal": "flume/host@EXAMPLE.COM", "password": `a"b\c;//}`}
	const opening = "KafkaClient { //"
	_, section, _ := strings.Cut(jaasFile, opening)
	for _, text := range []string{jaasFile, "\ufeff" + opening + strings.ReplaceAll(section, "\n", " \r\n")} {
		module, err := findLoginModule("", flume.System{"user.home": "/home", "java.security.auth.login.config": tlstest.File(t, []byte(text))})
		if err != nil || !module.is("Krb5LoginModule") || !maps.Equal(module.options, want) {
			t.Errorf("got %v, %v", module, err)
		}
	}
}

func TestJAASErrorsHideTheText(t *testing.T) {
	for text, want := range map[string]string{
		`password="hunter2"`:                       `the word "required"`,
		`a.B required password "hunter2";`:         "option 1",
		`a.B required user="u" password="hunter2;`: "option 2",
		`a.B required password=hunter2 hunter2;`:   "option 2",
	} {
		_, err := findLoginModule(text, nil)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func FuzzJAAS(f *testing.F) {
	f.Add(jaasFile, "s3cret")
	f.Fuzz(func(t *testing.T, text, password string) {
		_, _ = parseClientEntry(jaasTokens(text))
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(password)
		if module, err := findLoginModule(`a.B required password="`+quoted+`";`, nil); err != nil || module.options["password"] != password {
			t.Fatalf("%q came back as %v, %v", password, module, err)
		}
	})
}
