package bench;

import java.util.List;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.interceptor.Interceptor;

/** Sets one header. It is its own builder. */
public final class HeaderInterceptor implements Interceptor, Interceptor.Builder {
  @Override
  public void configure(Context context) {}

  @Override
  public Interceptor build() {
    return this;
  }

  @Override
  public void initialize() {}

  @Override
  public Event intercept(Event event) {
    event.getHeaders().put("site", "shop");
    return event;
  }

  @Override
  public List<Event> intercept(List<Event> events) {
    events.forEach(this::intercept);
    return events;
  }

  @Override
  public void close() {}
}
