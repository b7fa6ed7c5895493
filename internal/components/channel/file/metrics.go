package file

// publish adds the metrics of Flume's file channel that the log does not keep.
func (c *Channel) publish() {
	c.reportOpen(true)
	c.metrics.GaugeFunc("Unhealthy", "1 while the disk is full or failing.", func() float64 { return float64(oneIf(c.metrics.Failing())) })
	c.metrics.Counter("CheckpointBackupWriteErrorCount", "Always 0, since the checkpoint holds its own backups. See CheckpointWriteErrorCount.")
}

func (c *Channel) reportOpen(open bool) {
	c.metrics.Gauge("Open", "1 while the channel is open.").Store(oneIf(open))
	c.metrics.Gauge("Closed", "1 while the channel is closed.").Store(oneIf(!open))
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
