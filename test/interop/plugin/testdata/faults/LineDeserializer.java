package faults;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.event.EventBuilder;
import org.apache.flume.serialization.EventDeserializer;
import org.apache.flume.serialization.ResettableInputStream;

/** Reads lines of bytes. It is its own builder. */
public final class LineDeserializer implements EventDeserializer, EventDeserializer.Builder {
  private Fault fault;
  private ResettableInputStream in;

  @Override
  public EventDeserializer build(Context context, ResettableInputStream in) {
    fault = new Fault(context);
    this.in = in;
    return this;
  }

  @Override
  public Event readEvent() throws IOException {
    ByteArrayOutputStream line = new ByteArrayOutputStream();
    for (int b = in.read(); b != '\n'; b = in.read()) {
      if (b < 0) {
        return null;
      }
      line.write(b);
    }
    fault.work();
    return EventBuilder.withBody(line.toByteArray());
  }

  @Override
  public List<Event> readEvents(int most) throws IOException {
    List<Event> events = new ArrayList<>();
    for (Event event; events.size() < most && (event = readEvent()) != null; ) {
      events.add(event);
    }
    return events;
  }

  @Override
  public void mark() throws IOException {
    in.mark();
  }

  @Override
  public void reset() throws IOException {
    in.reset();
  }

  @Override
  public void close() throws IOException {
    fault.lifecycle("stop");
    in.close();
  }
}
