package kafka

// Origin is a source whose events name the topic that they came from, which a Kafka sink may send them back to.
type Origin interface {
	// KafkaOrigin returns the cluster, and the header that holds the topic, if any does.
	KafkaOrigin() (cluster Cluster, topicHeader string)
}
