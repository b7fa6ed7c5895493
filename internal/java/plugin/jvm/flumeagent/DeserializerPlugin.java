package flumeagent;

import java.io.File;
import java.io.IOException;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Objects;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.serialization.DecodeErrorPolicy;
import org.apache.flume.serialization.EventDeserializer;
import org.apache.flume.serialization.PositionTracker;
import org.apache.flume.serialization.ResettableFileInputStream;

/** An EventDeserializer for one file. The agent keeps the position. */
final class DeserializerPlugin extends Plugin {
  private volatile Context context;
  private volatile EventDeserializer.Builder builder;
  private volatile ResettableFileInputStream in;
  private volatile EventDeserializer deserializer;

  DeserializerPlugin(Definition definition, Link link) {
    super(definition, link);
  }

  @Override
  void configure(Context context) throws Exception {
    this.context = context;
    builder = create(EventDeserializer.Builder.class);
  }

  /** The first request opens a file. Each later one is answered with its next events, or none at its end. */
  @Override
  void work(Incoming request, Outgoing reply) throws Exception {
    if (in == null) {
      call("build()", () -> open(request));
      return;
    }
    int most = request.number();
    call("readEvents()", () -> {
      List<Event> events = deserializer.readEvents(most);
      if (events == null || events.stream().anyMatch(Objects::isNull)) {
        throw new Refusal("its readEvents() returned null, or a list that holds null");
      }
      Events.write(reply, events);
      if (!events.isEmpty()) {
        deserializer.mark();
      }
    });
  }

  private void open(Incoming request) throws IOException {
    Tracker tracker = new Tracker(request.text(), request.longNumber());
    in = new ResettableFileInputStream(new File(tracker.path), tracker, ResettableFileInputStream.DEFAULT_BUF_SIZE,
        Charset.forName(request.text()), DecodeErrorPolicy.valueOf(request.text()));
    deserializer = builder.build(context, in);
    if (deserializer == null) {
      throw new Refusal("its build() returned null");
    }
  }

  @Override
  void onStop() throws IOException {
    try {
      if (deserializer != null) {
        deserializer.close();
      }
    } finally {
      if (in != null) {
        in.close();
      }
    }
  }

  private static final class Tracker implements PositionTracker {
    final String path;
    private long position;

    Tracker(String path, long position) {
      this.path = path;
      this.position = position;
    }

    @Override
    public void storePosition(long position) {
      this.position = position;
    }

    @Override
    public long getPosition() {
      return position;
    }

    @Override
    public String getTarget() {
      return path;
    }

    @Override
    public void close() {}
  }
}
