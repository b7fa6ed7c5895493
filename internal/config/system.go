package config

import "os"

// System is the properties given as -Dkey=value, which Java calls system properties.
type System map[string]string

// Home returns the folder that holds .flume.
func (s System) Home() (string, error) {
	if home := s["user.home"]; home != "" {
		return home, nil
	}
	return os.UserHomeDir()
}
