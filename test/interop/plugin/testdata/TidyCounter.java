package plugins;

import org.apache.flume.instrumentation.MonitoredCounterGroup;

/** A counter of the plugin's own invention. */
public final class TidyCounter extends MonitoredCounterGroup implements TidyCounterMBean {
  private static final String REPEATS = "tidy.repeats";

  TidyCounter() {
    super(Type.INTERCEPTOR, "tidy", REPEATS);
  }

  void incrementRepeatCount() {
    increment(REPEATS);
  }

  @Override
  public long getRepeatCount() {
    return get(REPEATS);
  }
}
