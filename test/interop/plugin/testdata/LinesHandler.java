package plugins;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.servlet.http.HttpServletRequest;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.event.EventBuilder;
import org.apache.flume.source.http.HTTPBadRequestException;
import org.apache.flume.source.http.HTTPSourceHandler;

/** Makes an event of each line of a request. It refuses a request that lacks a parameter, and fails on the line "fail". */
public final class LinesHandler implements HTTPSourceHandler {
  private final Trace trace = new Trace("handler");
  private String parameter;

  @Override
  public void configure(Context context) {
    trace.call("configure", context);
    parameter = context.getString("parameter");
  }

  @Override
  public List<Event> getEvents(HttpServletRequest request) throws IOException {
    trace.call(String.join(" ", "getEvents", request.getMethod(), request.getRequestURI(), request.getQueryString(),
        request.getContentType(), String.valueOf(request.getContentLength()), request.getRemoteAddr()));
    if (request.getParameter(parameter) == null) {
      throw new HTTPBadRequestException("there is no " + parameter);
    }
    Map<String, String> headers = new HashMap<>();
    headers.put(parameter, request.getParameter(parameter));
    headers.put("sender", request.getHeader("x-sender"));
    List<Event> events = new ArrayList<>();
    BufferedReader lines = request.getReader();
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      if (line.equals("fail")) {
        throw new IOException("a planned failure");
      }
      events.add(EventBuilder.withBody(line, UTF_8, headers));
    }
    return events;
  }
}
