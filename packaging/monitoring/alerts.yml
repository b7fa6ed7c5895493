# Prometheus alert rules for flume-agent. They expect a job whose name starts with "flume",
# with metrics_path: /metrics/prometheus. The runbook is in docs/operations.md.
groups:
  - name: flume-agent
    rules:
      - alert: FlumeAgentDown
        expr: up{job=~"flume.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The agent at {{ $labels.instance }} does not answer.

      # This counts the times, since some losses are of bytes or of an unknown size. A loss
      # during a start comes before the first scrape, and so shows as no increase.
      - alert: FlumeDataLost
        expr: >-
          increase(flume_agent_losses_total[15m]) > 0
          or (flume_agent_losses_total > 0 and time() - flume_agent_start_time / 1000 < 15 * 60)
        labels: {severity: critical}
        annotations:
          summary: The agent at {{ $labels.instance }} has lost data.

      - alert: FlumeSinkFailing
        expr: sum without (state) (flume_sink_state{state=~"failing|waiting"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Sink {{ $labels.component }} at {{ $labels.instance }} cannot deliver.

      - alert: FlumeSourceFailing
        expr: flume_source_state{state="failing"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Source {{ $labels.component }} at {{ $labels.instance }} is failing.

      - alert: FlumeSourceHeldUp
        expr: flume_source_state{state="waiting"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Source {{ $labels.component }} at {{ $labels.instance }} is held up, mostly by a full channel.

      - alert: FlumeChannelFailing
        expr: flume_channel_state{state="failing"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Channel {{ $labels.component }} at {{ $labels.instance }} cannot use its disk or its brokers.

      # A small channel is often full of events that are just passing, so age counts too. Kafka's has no limit of the agent's.
      - alert: FlumeChannelFillingUp
        expr: >-
          (
            predict_linear(flume_channel_size{type!="kafka"}[10m], 3600) > 0.8 * flume_channel_capacity
            or predict_linear(flume_channel_bytes[10m], 3600) > 0.8 * (flume_channel_byte_capacity > 0)
          )
          and flume_channel_oldest_event_age > 60 * 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Channel {{ $labels.component }} at {{ $labels.instance }} is nearly full, or will be within an hour.

      - alert: FlumeEventsStale
        expr: flume_channel_oldest_event_age > 30 * 60 * 1000
        labels: {severity: warning}
        annotations:
          summary: An event has been in channel {{ $labels.component }} at {{ $labels.instance }} for over half an hour.

      - alert: FlumeEventsRejected
        expr: increase(flume_sink_event_rejected_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The destination of sink {{ $labels.component }} at {{ $labels.instance }} rejects events.

      - alert: FlumeSourceFallingBehind
        expr: >-
          (deriv(flume_source_lag_bytes[15m]) > 0 and min_over_time(flume_source_lag_bytes[15m]) > 10e6)
          or (deriv(flume_source_kafka_partition_lag[15m]) > 0 and min_over_time(flume_source_kafka_partition_lag[15m]) > 10000)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Source {{ $labels.component }} at {{ $labels.instance }} falls further and further behind its input.

      - alert: FlumeFilesNotRead
        expr: sum without (group) (flume_source_matched_file) == 0 or sum without (group) (flume_source_stuck_file) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Source {{ $labels.component }} at {{ $labels.instance }} matches no file, or cannot read one.

      - alert: FlumeReloadFailed
        expr: flume_agent_last_reload_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The saved configuration at {{ $labels.instance }} is not the one that runs.
