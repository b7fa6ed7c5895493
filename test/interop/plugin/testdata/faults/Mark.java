package faults;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.List;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.interceptor.Interceptor;

/** Puts a plus before each body, and throws on one that is "bad". It is its own builder. */
public final class Mark implements Interceptor, Interceptor.Builder {
  private Fault fault;

  @Override
  public void configure(Context context) {
    fault = new Fault(context);
  }

  @Override
  public Interceptor build() {
    return this;
  }

  @Override
  public void initialize() {
    fault.lifecycle("start");
  }

  @Override
  public Event intercept(Event event) {
    fault.work();
    String body = new String(event.getBody(), ISO_8859_1);
    event.setBody(("+" + body).getBytes(ISO_8859_1));
    if (body.equals("bad")) {
      throw new IllegalArgumentException("a bad event");
    }
    return event;
  }

  @Override
  public List<Event> intercept(List<Event> events) {
    events.forEach(this::intercept);
    return events;
  }

  @Override
  public void close() {
    fault.lifecycle("stop");
  }
}
