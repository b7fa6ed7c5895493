// Command custom is flume-agent with four more types of component.
package main

import "flume-agent/cli"

func main() {
	cli.Main(changefeedSource, pseudonymizeInterceptor, outboxSink, csvSerializer)
}
