// Command flume-agent runs Apache Flume configurations.
package main

import "flume-agent/cli"

func main() { cli.Main() }
