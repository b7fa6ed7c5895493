package plugins;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.event.EventBuilder;
import org.apache.flume.interceptor.Interceptor;

/** Splits bodies at a separator, drops the parts that it has seen before, and numbers and capitalises the rest. */
public final class TidyInterceptor implements Interceptor {
  private final Trace trace = new Trace("interceptor");
  private final Set<String> seen = new HashSet<>();
  private final TidyCounter counter = new TidyCounter();
  private String separator;

  @Override
  public void initialize() {
    trace.call("initialize");
    counter.start();
    System.out.println("tidy says hello on standard output");
  }

  @Override
  public Event intercept(Event event) {
    String body = Events.body(event);
    if (!seen.add(body)) {
      counter.incrementRepeatCount();
      return null;
    }
    event.setBody(body.toUpperCase(Locale.ROOT).getBytes(UTF_8));
    event.getHeaders().put("n", String.valueOf(seen.size()));
    event.getHeaders().remove("private");
    return event;
  }

  @Override
  public List<Event> intercept(List<Event> events) {
    trace.call("intercept " + events.size());
    List<Event> kept = new ArrayList<>();
    for (Event event : events) {
      for (String part : Events.body(event).split(separator)) {
        Event tidied = intercept(EventBuilder.withBody(part, UTF_8, event.getHeaders()));
        if (tidied != null) {
          kept.add(tidied);
        }
      }
    }
    return kept;
  }

  @Override
  public void close() {
    trace.call("close");
    counter.stop();
  }

  /** Builds a {@link TidyInterceptor}. */
  public static final class Builder implements Interceptor.Builder {
    private final TidyInterceptor built = new TidyInterceptor();

    @Override
    public void configure(Context context) {
      built.trace.call("configure", context);
      built.separator = context.getString("separator");
    }

    @Override
    public Interceptor build() {
      built.trace.call("build");
      return built;
    }
  }
}
