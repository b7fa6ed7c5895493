package flumeagent;

import java.util.List;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.source.http.HTTPBadRequestException;
import org.apache.flume.source.http.HTTPSourceHandler;

/** An HTTPSourceHandler. As under Jetty, several requests may be in it at once. */
final class HandlerPlugin extends Plugin {
  private volatile HTTPSourceHandler handler;

  HandlerPlugin(Definition definition, Link link) {
    super(definition, link);
  }

  @Override
  void configure(Context context) throws Exception {
    handler = create(HTTPSourceHandler.class);
    handler.configure(context);
  }

  /** Replies with whether the request is bad, and then with why, or with its events. */
  @Override
  void work(Incoming request, Outgoing reply) throws Exception {
    call("getEvents()", () -> {
      try {
        List<Event> events = handler.getEvents(new ServletRequest(request).proxy());
        if (events == null) {
          throw new Refusal("its getEvents() returned null");
        }
        Events.write(reply.flag(false), events);
      } catch (HTTPBadRequestException bad) {
        reply.flag(true).text(String.valueOf(bad.getMessage()));
      }
    });
  }
}
