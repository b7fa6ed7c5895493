package plugins;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.flume.ChannelException;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.EventDrivenSource;
import org.apache.flume.channel.ChannelProcessor;
import org.apache.flume.conf.Configurable;
import org.apache.flume.event.EventBuilder;
import org.apache.flume.instrumentation.SourceCounter;
import org.apache.flume.source.AbstractSource;

/** An event-driven source whose own thread sends numbered events one by one, and tries again when there is no room. */
public final class ThreadSource extends AbstractSource implements EventDrivenSource, Configurable {
  private final Thread sender = new Thread(this::send);
  private Trace trace;
  private SourceCounter counter;
  private int count;

  @Override
  public void setName(String name) {
    super.setName(name);
    trace = new Trace(name);
    trace.call("setName");
  }

  @Override
  public void configure(Context context) {
    trace.call("configure", context);
    count = context.getInteger("count");
    counter = new SourceCounter(getName());
  }

  @Override
  public void setChannelProcessor(ChannelProcessor processor) {
    trace.call("setChannelProcessor");
    super.setChannelProcessor(processor);
  }

  @Override
  public void start() {
    trace.call("start");
    counter.start();
    sender.start();
    super.start();
  }

  private void send() {
    for (int i = 0; i < count; i++) {
      Event event = EventBuilder.withBody("event " + i, UTF_8);
      event.getHeaders().put("from", getName());
      counter.incrementEventReceivedCount();
      while (!offer(event)) {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(10));
      }
      counter.incrementEventAcceptedCount();
    }
  }

  private boolean offer(Event event) {
    try {
      getChannelProcessor().processEvent(event);
      return true;
    } catch (ChannelException full) {
      return false;
    }
  }

  @Override
  public void stop() {
    trace.call("stop");
    counter.stop();
    super.stop();
  }
}
