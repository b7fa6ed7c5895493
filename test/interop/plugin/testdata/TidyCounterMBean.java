package plugins;

/** What JMX, and so Flume's monitoring, shows of a {@link TidyCounter}. */
public interface TidyCounterMBean {
  String getType();

  long getRepeatCount();
}
