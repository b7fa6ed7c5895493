package flumeagent;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.interceptor.Interceptor;

/** An Interceptor. */
final class InterceptorPlugin extends Plugin {
  private volatile Interceptor interceptor;

  InterceptorPlugin(Definition definition, Link link) {
    super(definition, link);
  }

  @Override
  void configure(Context context) throws Exception {
    Interceptor.Builder builder = create(Interceptor.Builder.class);
    builder.configure(context);
    interceptor = builder.build();
    if (interceptor == null) {
      throw new Refusal("its build() returned null");
    }
  }

  @Override
  void onStart() {
    interceptor.initialize();
  }

  @Override
  void onStop() {
    interceptor.close();
  }

  /** Replies with an outcome for each call of the plugin: its events, or what it threw. */
  @Override
  void work(Incoming request, Outgoing reply) throws Exception {
    boolean singly = request.flag();
    boolean separately = request.flag();
    List<Event> events = Events.read(request);
    call("intercept()", () -> {
      if (!separately) {
        byte[][] bodies = Events.copyBodies(events);
        Events.write(reply.flag(false), interceptAll(events), bodies);
        return;
      }
      int failures = 0;
      for (Event event : events) {
        List<Event> result;
        try {
          result = singly ? Collections.singletonList(interceptor.intercept(event)) : interceptAll(new ArrayList<>(Collections.singleton(event)));
        } catch (Throwable error) {
          reply.flag(true).error(error, failures++ == 0);
          continue;
        }
        Events.write(reply.flag(false), result);
      }
    });
  }

  private List<Event> interceptAll(List<Event> events) {
    List<Event> result = interceptor.intercept(events);
    if (result == null) {
      throw new Refusal("its intercept(List) returned null");
    }
    return result;
  }
}
