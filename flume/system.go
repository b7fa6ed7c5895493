package flume

import (
	"os"
	"os/user"
)

// System is the properties given as -Dkey=value, which Java calls system properties.
type System map[string]string

// Home returns the folder that holds .flume.
func (s System) Home() (string, error) {
	if home := s["user.home"]; home != "" {
		return home, nil
	}
	if home, err := os.UserHomeDir(); err == nil {
		return home, nil
	}
	// Init scripts and cron often run without $HOME, which Java never consults.
	account, err := user.Current()
	if err != nil {
		return "", err
	}
	return account.HomeDir, nil
}

// Lookup returns a property, including those that a JVM sets itself and that configs use in paths.
func (s System) Lookup(name string) (string, bool) {
	if value, ok := s[name]; ok {
		return value, true
	}
	switch name {
	case "user.home":
		home, err := s.Home()
		return home, err == nil
	case "user.dir":
		dir, err := os.Getwd()
		return dir, err == nil
	case "user.name":
		if account, err := user.Current(); err == nil {
			return account.Username, true
		}
	case "java.io.tmpdir":
		return os.TempDir(), true
	case "file.separator":
		return "/", true
	}
	return "", false
}
