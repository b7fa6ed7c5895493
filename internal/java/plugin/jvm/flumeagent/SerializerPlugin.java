package flumeagent;

import java.io.ByteArrayOutputStream;
import java.util.List;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.serialization.EventSerializer;

/** An EventSerializer for one file. The agent writes the bytes. */
final class SerializerPlugin extends Plugin {
  private final ByteArrayOutputStream written = new ByteArrayOutputStream() {
    @Override
    public synchronized void reset() {
      // Thousands of files may be open, so none keeps a large buffer.
      buf = new byte[32];
      count = 0;
    }
  };
  private volatile EventSerializer serializer;

  SerializerPlugin(Definition definition, Link link) {
    super(definition, link);
  }

  @Override
  void configure(Context context) throws Exception {
    serializer = create(EventSerializer.Builder.class).build(context, written);
    if (serializer == null) {
      throw new Refusal("its build() returned null");
    }
    serializer.afterCreate();
  }

  /** Replies with what has been written since the last request. */
  @Override
  void work(Incoming request, Outgoing reply) throws Exception {
    boolean flush = request.flag();
    boolean last = request.flag();
    List<Event> events = Events.read(request);
    call(last ? "beforeClose()" : "write()", () -> {
      for (Event event : events) {
        serializer.write(event);
      }
      if (flush) {
        serializer.flush();
      }
      if (last) {
        serializer.beforeClose();
      }
    });
    synchronized (written) {
      reply.bytes(written.toByteArray());
      written.reset();
    }
  }
}
