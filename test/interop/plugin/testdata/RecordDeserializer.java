package plugins;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.event.EventBuilder;
import org.apache.flume.serialization.EventDeserializer;
import org.apache.flume.serialization.ResettableInputStream;

/** Reads records that end with the character "end", joins their lines, and notes the offset of each in its file. */
public final class RecordDeserializer implements EventDeserializer {
  private final Trace trace = new Trace("deserializer");
  private final ResettableInputStream in;
  private final char end;

  private RecordDeserializer(Context context, ResettableInputStream in) {
    this.in = in;
    end = context.getString("end").charAt(0);
    trace.call("build", context);
  }

  @Override
  public Event readEvent() throws IOException {
    long offset = in.tell();
    StringBuilder record = new StringBuilder();
    for (int c = in.readChar(); c != end; c = in.readChar()) {
      if (c < 0) {
        return null;
      }
      record.append(c == '\n' ? ' ' : (char) c);
    }
    Event event = EventBuilder.withBody(record.toString(), UTF_8);
    event.getHeaders().put("offset", String.valueOf(offset));
    return event;
  }

  @Override
  public List<Event> readEvents(int most) throws IOException {
    trace.first("readEvents " + most);
    List<Event> events = new ArrayList<>();
    while (events.size() < most) {
      Event event = readEvent();
      if (event == null) {
        break;
      }
      events.add(event);
    }
    return events;
  }

  @Override
  public void mark() throws IOException {
    trace.first("mark");
    in.mark();
  }

  @Override
  public void reset() throws IOException {
    trace.call("reset");
    in.reset();
  }

  @Override
  public void close() throws IOException {
    trace.call("close");
    in.close();
  }

  /** Builds a {@link RecordDeserializer}. */
  public static final class Builder implements EventDeserializer.Builder {
    @Override
    public EventDeserializer build(Context context, ResettableInputStream in) {
      return new RecordDeserializer(context, in);
    }
  }
}
