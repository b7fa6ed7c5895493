module flume-agent

go 1.26.0

require (
	github.com/magiconair/properties v1.18.13
	go.uber.org/zap v1.28.0
	golang.org/x/text v0.45.0
)

require go.uber.org/multierr v1.10.0 // indirect
