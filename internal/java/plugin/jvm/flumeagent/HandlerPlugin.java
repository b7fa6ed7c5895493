package flumeagent;

import java.util.List;
import java.util.concurrent.Semaphore;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.source.http.HTTPBadRequestException;
import org.apache.flume.source.http.HTTPSourceHandler;

/** An HTTPSourceHandler. As under Jetty, several requests may be in it at once. */
final class HandlerPlugin extends Plugin {
  /** The outcomes, as handler.go reads them. */
  private static final int EVENTS = 0;
  private static final int BAD_REQUEST = 1;
  private static final int BUSY = 2;

  /** Jetty has as many threads. Without a limit, a handler that hangs would use up the JVM's. */
  private final Semaphore requests = new Semaphore(200);
  private volatile HTTPSourceHandler handler;

  HandlerPlugin(Definition definition, Link link) {
    super(definition, link);
  }

  @Override
  void configure(Context context) throws Exception {
    handler = create(HTTPSourceHandler.class);
    handler.configure(context);
  }

  /** Replies with an outcome, and then with the events, or with why the request is bad. */
  @Override
  void work(Incoming request, Outgoing reply) throws Exception {
    if (!requests.tryAcquire()) {
      reply.number(BUSY);
      return;
    }
    try {
      call("getEvents()", () -> {
        List<Event> events = handler.getEvents(new ServletRequest(request).proxy());
        if (events == null) {
          throw new Refusal("its getEvents() returned null");
        }
        Events.write(reply.number(EVENTS), events);
      });
    } catch (HTTPBadRequestException bad) {
      reply.number(BAD_REQUEST).text(String.valueOf(bad.getMessage()));
    } finally {
      requests.release();
    }
  }
}
