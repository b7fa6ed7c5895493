package faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import javax.servlet.http.HttpServletRequest;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.event.EventBuilder;
import org.apache.flume.source.http.HTTPSourceHandler;

/** Makes an event of each line. */
public final class LineHandler implements HTTPSourceHandler {
  private Fault fault;

  @Override
  public void configure(Context context) {
    fault = new Fault(context);
  }

  @Override
  public List<Event> getEvents(HttpServletRequest request) throws IOException {
    List<Event> events = new ArrayList<>();
    BufferedReader lines = request.getReader();
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      fault.work();
      events.add(EventBuilder.withBody(line, UTF_8));
    }
    return events;
  }
}
