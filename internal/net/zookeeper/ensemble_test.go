package zookeeper

import "testing"

func TestConnectStrings(t *testing.T) {
	for text, want := range map[string]string{
		"a": "a:2181", "a:1, b:2/": "a:1,b:2", "a:1,b/kafka/prod/": "a:1,b:2181/kafka/prod", "[::1]:2181/k": "[::1]:2181/k",
	} {
		var z Ensemble
		if err := z.UnmarshalText([]byte(text)); err != nil || z.String() != want {
			t.Errorf("%s gave %s, %v", text, &z, err)
		}
	}
}

func FuzzConnectString(f *testing.F) {
	f.Add("a:1,b/kafka")
	f.Fuzz(func(t *testing.T, text string) {
		var first, second Ensemble
		if first.UnmarshalText([]byte(text)) != nil {
			return
		}
		if err := second.UnmarshalText([]byte(first.String())); err != nil || first.String() != second.String() {
			t.Fatalf("%q became %s, then %s, %v", text, &first, &second, err)
		}
	})
}
