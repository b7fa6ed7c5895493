package flumeagent;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flume.ChannelException;
import org.apache.flume.ChannelFullException;
import org.apache.flume.ChannelSelector;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.PollableSource;
import org.apache.flume.Source;
import org.apache.flume.channel.ChannelProcessor;
import org.apache.flume.channel.ReplicatingChannelSelector;
import org.apache.flume.conf.Configurables;

/** A PollableSource or an EventDrivenSource. */
final class SourcePlugin extends Plugin {
  private static final long FIRST_ERROR_MILLIS = 100;
  private static final long MAX_ERROR_MILLIS = 5000;

  private final AtomicInteger lastPut = new AtomicInteger();
  private final Map<Integer, CompletableFuture<Incoming>> puts = new ConcurrentHashMap<>();
  private volatile Source source;
  private volatile boolean sleeping;
  private volatile boolean closed;
  private long backoffs;
  /** The wait after the last call, if that threw, and otherwise 0. */
  private long errorMillis;
  /** The agent may think that the source fails. At first it may, from an instance in an earlier JVM. */
  private boolean failing = true;

  SourcePlugin(Definition definition, Link link) {
    super(definition, link);
  }

  @Override
  void configure(Context context) throws Exception {
    source = create(Source.class);
    source.setName(definition.name);
    Configurables.configure(source, context);
    ChannelSelector selector = new ReplicatingChannelSelector();
    selector.setChannels(NamedChannel.listOf(definition.channels));
    source.setChannelProcessor(new Processor(selector));
  }

  @Override
  void onStart() {
    startChecked(source);
    if (source instanceof PollableSource) {
      repeat("PollableSourceRunner", this::poll);
    }
  }

  @Override
  void onStop() {
    try {
      source.stop();
    } finally {
      // The agent forgets the plugin once it has stopped. Threads that it left behind must first learn how their puts ended.
      closed = true;
      puts.values().forEach(CompletableFuture::join);
    }
  }

  @Override
  boolean waiting() {
    return sleeping || !puts.isEmpty();
  }

  /** Many sources wait for their input in process(). */
  @Override
  int patienceSeconds() {
    return source instanceof PollableSource && !stopping ? 15 : super.patienceSeconds();
  }

  private void poll() throws InterruptedException {
    PollableSource pollable = (PollableSource) source;
    long sleep = 0;
    try {
      backoffs = pollable.process() == PollableSource.Status.BACKOFF ? backoffs + 1 : 0;
      if (backoffs > 0) {
        // The floor keeps a source whose backoff is 0 from spinning.
        sleep = Math.max(Math.min(backoffs * pollable.getBackOffSleepIncrement(), pollable.getMaxBackOffSleepInterval()), 1);
      }
      if (failing) {
        failing = false;
        errorMillis = 0;
        link.send(message(Op.THREW));
      }
    } catch (ChannelFullException full) {
      // The put has already waited for room, and the agent has reported it.
      sleep = 1;
    } catch (Throwable error) {
      if (!stopping) {
        link.send(message(Op.THREW).error(error));
        failing = true;
        errorMillis = Math.min(Math.max(2 * errorMillis, FIRST_ERROR_MILLIS), MAX_ERROR_MILLIS);
        sleep = errorMillis;
      }
    }
    progressed = true;
    if (sleep > 0 && !stopping) {
      sleeping = true;
      try {
        Thread.sleep(sleep);
      } finally {
        sleeping = false;
      }
    }
  }

  @Override
  void receive(Incoming reply) {
    CompletableFuture<Incoming> put = puts.get(reply.call);
    if (put != null) {
      put.complete(reply);
    }
  }

  /** Returns once the agent's channels have accepted the events. An interrupt does not end the wait, or the source could not know. */
  private void put(List<Event> events, boolean singly) {
    if (events.isEmpty()) {
      return;
    }
    int call = lastPut.incrementAndGet();
    CompletableFuture<Incoming> put = new CompletableFuture<>();
    puts.put(call, put);
    try {
      if (closed) {
        put.complete(null);
      } else {
        link.send(Events.write(message(Op.PUT).ofCall(call).flag(singly), events));
      }
      Incoming reply = put.join();
      if (reply == null) {
        throw new ChannelException("the source has been stopped");
      }
      if (reply.op == Op.FAILURE) {
        throw reply.flag() ? new ChannelFullException(reply.text()) : new ChannelException(reply.text());
      }
    } finally {
      put.complete(null);
      puts.remove(call);
      progressed = true;
    }
  }

  private final class Processor extends ChannelProcessor {
    Processor(ChannelSelector selector) {
      super(selector);
    }

    @Override
    public void processEvent(Event event) {
      put(Collections.singletonList(event), true);
    }

    @Override
    public void processEventBatch(List<Event> events) {
      put(events, false);
    }
  }
}
