package plugins;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.TreeMap;
import org.apache.flume.Event;

/** Events as text. */
final class Events {
  private Events() {}

  static String body(Event event) {
    return new String(event.getBody(), UTF_8);
  }

  static String line(Event event) {
    return new TreeMap<>(event.getHeaders()) + " " + body(event) + "\n";
  }
}
