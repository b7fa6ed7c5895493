package config

import "flume-agent/flume"

// View returns the section as components see it.
func (s Section) View() flume.Config { return view{s} }

type view struct{ Section }

func (v view) Sub(key string) flume.Config { return v.Section.Sub(key).View() }
