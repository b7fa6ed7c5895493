package flumeagent;

import org.apache.flume.Context;
import org.apache.flume.Sink;
import org.apache.flume.conf.Configurables;

/** A Sink, with Flume's waits between its calls. */
final class SinkPlugin extends Plugin {
  private static final long BACKOFF_INCREMENT_MILLIS = 1000;
  private static final long MAX_BACKOFF_MILLIS = 5000;

  private final SinkChannel channel = new SinkChannel(this);
  private volatile Sink sink;
  private volatile boolean running;
  private long backoffs;

  SinkPlugin(Definition definition, Link link) {
    super(definition, link);
  }

  @Override
  void configure(Context context) throws Exception {
    sink = create(Sink.class);
    sink.setName(definition.name);
    Configurables.configure(sink, context);
    channel.setName(context.getString("channel"));
    channel.start();
    sink.setChannel(channel);
  }

  @Override
  void onStart() {
    startChecked(sink);
    running = true;
    repeat("SinkRunner", this::process);
  }

  @Override
  void onStop() {
    sink.stop();
  }

  @Override
  boolean waiting() {
    return running && channel.events.isIdle();
  }

  @Override
  void receive(Incoming message) {
    if (message.op == Op.RECALL) {
      channel.events.recall();
    } else {
      channel.events.add(message.flag(), message.number(), message.longNumber(), Events.read(message));
    }
  }

  private void process() throws InterruptedException {
    SinkEvents events = channel.events;
    Sink.Status status;
    try {
      status = sink.process();
    } catch (Throwable error) {
      if (!stopping) {
        events.fail(error);
        // The agent has a backoff of its own before it sends events again.
        events.await(MAX_BACKOFF_MILLIS);
      }
      return;
    }
    boolean foundEmpty = events.endOfProcess();
    backoffs = status == Sink.Status.BACKOFF ? backoffs + 1 : 0;
    if (backoffs == 0 || stopping) {
      return;
    }
    long millis = Math.min(backoffs * BACKOFF_INCREMENT_MILLIS, MAX_BACKOFF_MILLIS);
    if (foundEmpty) {
      backoffs = events.await(millis) ? 0 : backoffs;
    } else {
      Thread.sleep(millis);
    }
  }
}
