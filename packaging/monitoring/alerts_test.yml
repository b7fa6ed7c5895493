# Run with: promtool test rules alerts_test.yml. A check with no exp_alerts expects none.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: an agent that is down, beside another job's target
    interval: 1m
    input_series:
      - series: 'up{instance="edge",job="flume-agent"}'
        values: 1 1 0x5
      - series: 'up{instance="edge",job="node"}'
        values: 0x7
    alert_rule_test:
      - eval_time: 3m
        alertname: FlumeAgentDown
      - eval_time: 5m
        alertname: FlumeAgentDown
        exp_alerts:
          - exp_labels: {instance: edge, job: flume-agent, severity: critical}
            exp_annotations: {summary: "The agent at edge does not answer."}

  - name: a loss fires for a quarter of an hour
    interval: 1m
    input_series:
      - series: 'flume_agent_losses_total{instance="edge",component="a1"}'
        values: 0x20 1x30
      - series: 'flume_agent_start_time{instance="edge",component="a1"}'
        values: 0x50
    alert_rule_test:
      - eval_time: 20m
        alertname: FlumeDataLost
      - eval_time: 22m
        alertname: FlumeDataLost
        exp_alerts:
          - exp_labels: {instance: edge, component: a1, severity: critical}
            exp_annotations: {summary: "The agent at edge has lost data."}
      - eval_time: 40m
        alertname: FlumeDataLost

  - name: a loss before the first scrape
    interval: 1m
    input_series:
      - series: 'flume_agent_losses_total{instance="edge",component="a1"}'
        values: 1x30
      - series: 'flume_agent_start_time{instance="edge",component="a1"}'
        values: 0x30
    alert_rule_test:
      - eval_time: 1m
        alertname: FlumeDataLost
        exp_alerts:
          - exp_labels: {instance: edge, component: a1, severity: critical}
            exp_annotations: {summary: "The agent at edge has lost data."}
      - eval_time: 20m
        alertname: FlumeDataLost

  - name: a sink that fails and hangs by turns, and one on standby
    interval: 1m
    input_series:
      - series: 'flume_sink_state{instance="edge",component="k1",state="failing"}'
        values: 1 0 1 0 1 0 1
      - series: 'flume_sink_state{instance="edge",component="k1",state="waiting"}'
        values: 0 1 0 1 0 1 0
      - series: 'flume_sink_state{instance="edge",component="k2",state="failing"}'
        values: 0x6
      - series: 'flume_sink_state{instance="edge",component="k2",state="standby"}'
        values: 1x6
    alert_rule_test:
      - eval_time: 4m
        alertname: FlumeSinkFailing
      - eval_time: 6m
        alertname: FlumeSinkFailing
        exp_alerts:
          - exp_labels: {instance: edge, component: k1, severity: warning}
            exp_annotations: {summary: "Sink k1 at edge cannot deliver."}

  - name: sources and channels in trouble
    interval: 1m
    input_series:
      - series: 'flume_source_state{instance="edge",component="r1",state="failing"}'
        values: 1x6
      - series: 'flume_source_state{instance="edge",component="r1",state="waiting"}'
        values: 0x6
      - series: 'flume_source_state{instance="edge",component="r2",state="failing"}'
        values: 1 0x5
      - series: 'flume_source_state{instance="edge",component="r2",state="waiting"}'
        values: 0 1x5
      - series: 'flume_channel_state{instance="edge",component="c1",state="failing"}'
        values: 0x3 1x3
    alert_rule_test:
      - eval_time: 6m
        alertname: FlumeSourceFailing
        exp_alerts:
          - exp_labels: {instance: edge, component: r1, state: failing, severity: critical}
            exp_annotations: {summary: "Source r1 at edge is failing."}
      - eval_time: 6m
        alertname: FlumeSourceHeldUp
        exp_alerts:
          - exp_labels: {instance: edge, component: r2, state: waiting, severity: critical}
            exp_annotations: {summary: "Source r2 at edge is held up, mostly by a full channel."}
      - eval_time: 5m
        alertname: FlumeChannelFailing
      - eval_time: 6m
        alertname: FlumeChannelFailing
        exp_alerts:
          - exp_labels: {instance: edge, component: c1, state: failing, severity: critical}
            exp_annotations: {summary: "Channel c1 at edge cannot use its disk or its brokers."}

  - name: channels that fill by events and by bytes, one that is only busy, and Kafka's
    interval: 1m
    input_series:
      - series: 'flume_channel_size{instance="edge",component="c1",type="file"}'
        values: 0+100x40
      - series: 'flume_channel_capacity{instance="edge",component="c1",type="file"}'
        values: 5000x40
      - series: 'flume_channel_bytes{instance="edge",component="c1",type="file"}'
        values: 0+1x40
      - series: 'flume_channel_byte_capacity{instance="edge",component="c1",type="file"}'
        values: 1e9x40
      - series: 'flume_channel_oldest_event_age{instance="edge",component="c1",type="file"}'
        values: 0+60000x40
      - series: 'flume_channel_size{instance="edge",component="c2",type="memory"}'
        values: 10x40
      - series: 'flume_channel_capacity{instance="edge",component="c2",type="memory"}'
        values: 5000x40
      - series: 'flume_channel_bytes{instance="edge",component="c2",type="memory"}'
        values: 990x40
      - series: 'flume_channel_byte_capacity{instance="edge",component="c2",type="memory"}'
        values: 1000x40
      - series: 'flume_channel_oldest_event_age{instance="edge",component="c2",type="memory"}'
        values: 0+60000x40
      - series: 'flume_channel_size{instance="edge",component="busy",type="memory"}'
        values: 100x40
      - series: 'flume_channel_capacity{instance="edge",component="busy",type="memory"}'
        values: 100x40
      - series: 'flume_channel_bytes{instance="edge",component="busy",type="memory"}'
        values: 5x40
      - series: 'flume_channel_byte_capacity{instance="edge",component="busy",type="memory"}'
        values: 0x40
      - series: 'flume_channel_oldest_event_age{instance="edge",component="busy",type="memory"}'
        values: 20x40
      - series: 'flume_channel_size{instance="edge",component="c4",type="kafka"}'
        values: 1e6x40
      - series: 'flume_channel_capacity{instance="edge",component="c4",type="kafka"}'
        values: 1e5x40
      - series: 'flume_channel_bytes{instance="edge",component="c4",type="kafka"}'
        values: 5x40
      - series: 'flume_channel_byte_capacity{instance="edge",component="c4",type="kafka"}'
        values: 0x40
      - series: 'flume_channel_oldest_event_age{instance="edge",component="c4",type="kafka"}'
        values: 120000x40
    alert_rule_test:
      - eval_time: 15m
        alertname: FlumeChannelFillingUp
        exp_alerts:
          - exp_labels: {instance: edge, component: c1, type: file, severity: warning}
            exp_annotations: {summary: "Channel c1 at edge is nearly full, or will be within an hour."}
          - exp_labels: {instance: edge, component: c2, type: memory, severity: warning}
            exp_annotations: {summary: "Channel c2 at edge is nearly full, or will be within an hour."}
      - eval_time: 29m
        alertname: FlumeEventsStale
      - eval_time: 35m
        alertname: FlumeEventsStale
        exp_alerts:
          - exp_labels: {instance: edge, component: c1, type: file, severity: warning}
            exp_annotations: {summary: "An event has been in channel c1 at edge for over half an hour."}
          - exp_labels: {instance: edge, component: c2, type: memory, severity: warning}
            exp_annotations: {summary: "An event has been in channel c2 at edge for over half an hour."}

  - name: rejected events, and a reload that failed
    interval: 1m
    input_series:
      - series: 'flume_sink_event_rejected_total{instance="edge",component="k1"}'
        values: 0 0 3x30
      - series: 'flume_agent_last_reload_failed{instance="edge",component="a1"}'
        values: 0 1x10 0x10
    alert_rule_test:
      - eval_time: 5m
        alertname: FlumeEventsRejected
        exp_alerts:
          - exp_labels: {instance: edge, component: k1, severity: warning}
            exp_annotations: {summary: "The destination of sink k1 at edge rejects events."}
      - eval_time: 25m
        alertname: FlumeEventsRejected
      - eval_time: 8m
        alertname: FlumeReloadFailed
        exp_alerts:
          - exp_labels: {instance: edge, component: a1, severity: warning}
            exp_annotations: {summary: "The saved configuration at edge is not the one that runs."}
      - eval_time: 15m
        alertname: FlumeReloadFailed

  - name: lag that grows, and lag that shrinks
    interval: 1m
    input_series:
      - series: 'flume_source_lag_bytes{instance="edge",component="r1"}'
        values: 20000000+1000000x40
      - series: 'flume_source_lag_bytes{instance="edge",component="r2"}'
        values: 90000000-1000000x40
      - series: 'flume_source_kafka_partition_lag{instance="edge",component="r3"}'
        values: 20000+1000x40
    alert_rule_test:
      - eval_time: 30m
        alertname: FlumeSourceFallingBehind
        exp_alerts:
          - exp_labels: {instance: edge, component: r1, severity: warning}
            exp_annotations: {summary: "Source r1 at edge falls further and further behind its input."}
          - exp_labels: {instance: edge, component: r3, severity: warning}
            exp_annotations: {summary: "Source r3 at edge falls further and further behind its input."}

  - name: no file at all, one empty group of two, and an unreadable file
    interval: 1m
    input_series:
      - series: 'flume_source_matched_file{instance="edge",component="r1",group="f"}'
        values: 0x20
      - series: 'flume_source_matched_file{instance="edge",component="r2",group="f"}'
        values: 0x20
      - series: 'flume_source_matched_file{instance="edge",component="r2",group="g"}'
        values: 3x20
      - series: 'flume_source_stuck_file{instance="edge",component="r3"}'
        values: 1x20
    alert_rule_test:
      - eval_time: 20m
        alertname: FlumeFilesNotRead
        exp_alerts:
          - exp_labels: {instance: edge, component: r1, severity: warning}
            exp_annotations: {summary: "Source r1 at edge matches no file, or cannot read one."}
          - exp_labels: {instance: edge, component: r3, severity: warning}
            exp_annotations: {summary: "Source r3 at edge matches no file, or cannot read one."}
