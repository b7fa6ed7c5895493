package flumeagent;

/** What a plugin is. session.go has the same list. It names Flume's types as text, since their jars may be missing. */
enum Kind {
  SOURCE("org.apache.flume.PollableSource", "org.apache.flume.EventDrivenSource"),
  SINK("org.apache.flume.Sink"),
  INTERCEPTOR("org.apache.flume.interceptor.Interceptor$Builder"),
  SELECTOR("org.apache.flume.ChannelSelector"),
  SERIALIZER("org.apache.flume.serialization.EventSerializer$Builder"),
  DESERIALIZER("org.apache.flume.serialization.EventDeserializer$Builder"),
  HANDLER("org.apache.flume.source.http.HTTPSourceHandler"),
  CONFIG_FILTER("org.apache.flume.configfilter.ConfigFilter");

  /** A plugin's class implements one of these. */
  final String[] interfaces;

  Kind(String... interfaces) {
    this.interfaces = interfaces;
  }
}
