package flumeagent;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.flume.Event;
import org.apache.flume.event.SimpleEvent;

/** Events in a message, as events.go describes them. */
final class Events {
  private static final int SAME_HEADERS = -1;
  private static final int SAME_BODY = -1;
  private static final byte[] NO_BODY = {};

  private Events() {}

  static List<Event> read(Incoming in) {
    int count = in.number();
    List<Event> events = new ArrayList<>(count);
    String[] pairs = {};
    while (events.size() < count) {
      int headerCount = in.number();
      if (headerCount != SAME_HEADERS) {
        pairs = new String[2 * headerCount];
        for (int i = 0; i < pairs.length; i++) {
          pairs[i] = in.text();
        }
      }
      Event event = new SimpleEvent();
      Map<String, String> headers = event.getHeaders();
      for (int i = 0; i < pairs.length; i += 2) {
        headers.put(pairs[i], pairs[i + 1]);
      }
      event.setBody(in.bytes());
      events.add(event);
    }
    return events;
  }

  /** Writes the events that are not null. */
  static Outgoing write(Outgoing out, List<Event> events) {
    return write(out, events, new byte[0][]);
  }

  /** Returns copies of the bodies, since a plugin may edit them in place. */
  static byte[][] copyBodies(List<Event> events) {
    byte[][] bodies = new byte[events.size()][];
    Arrays.setAll(bodies, i -> events.get(i).getBody().clone());
    return bodies;
  }

  /** Also leaves out each body that the agent has, in known, at the same index. */
  static Outgoing write(Outgoing out, List<Event> events, byte[][] known) {
    int count = 0;
    long bytes = 0;
    for (Event event : events) {
      if (event != null) {
        bytes += 2 * Integer.BYTES + (count < known.length ? 0 : bodyOf(event).length);
        count++;
      }
    }
    out.reserve(bytes + 256);
    out.number(count);
    int index = 0;
    List<String> previous = new ArrayList<>();
    List<String> pairs = new ArrayList<>();
    for (Event event : events) {
      if (event == null) {
        continue;
      }
      collect(event.getHeaders(), pairs);
      if (pairs.equals(previous)) {
        out.number(SAME_HEADERS);
      } else {
        out.number(pairs.size() / 2);
        pairs.forEach(out::text);
        previous = new ArrayList<>(pairs);
      }
      byte[] body = bodyOf(event);
      if (index < known.length && Arrays.equals(body, known[index++])) {
        out.number(SAME_BODY);
      } else {
        out.bytes(body);
      }
    }
    return out;
  }

  /** Flume's memory channel lets nulls through, and values that a raw Map has taken, so plugins make them. */
  private static void collect(Map<?, ?> headers, List<String> pairs) {
    pairs.clear();
    if (headers == null) {
      return;
    }
    headers.forEach((key, value) -> {
      if (key != null && value != null) {
        pairs.add(key.toString());
        pairs.add(value.toString());
      }
    });
  }

  private static byte[] bodyOf(Event event) {
    byte[] body = event.getBody();
    return body == null ? NO_BODY : body;
  }
}
