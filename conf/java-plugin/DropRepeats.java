package example;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.interceptor.Interceptor;

/** Drops an event whose body repeats the one before. A header of the next event says how many were dropped. */
public final class DropRepeats implements Interceptor {
  private final String header;
  private byte[] previous;
  private int dropped;

  private DropRepeats(String header) {
    this.header = header;
  }

  @Override
  public void initialize() {}

  @Override
  public synchronized Event intercept(Event event) {
    if (Arrays.equals(event.getBody(), previous)) {
      dropped++;
      return null;
    }
    event.getHeaders().put(header, String.valueOf(dropped));
    previous = event.getBody();
    dropped = 0;
    return event;
  }

  @Override
  public List<Event> intercept(List<Event> events) {
    List<Event> kept = new ArrayList<>();
    for (Event event : events) {
      if (intercept(event) != null) {
        kept.add(event);
      }
    }
    return kept;
  }

  @Override
  public void close() {}

  /** The class that a config names. */
  public static final class Builder implements Interceptor.Builder {
    private String header;

    @Override
    public void configure(Context context) {
      header = context.getString("header", "dropped");
    }

    @Override
    public Interceptor build() {
      return new DropRepeats(header);
    }
  }
}
