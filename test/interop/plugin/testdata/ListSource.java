package plugins;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.PollableSource;
import org.apache.flume.channel.ChannelProcessor;
import org.apache.flume.conf.Configurable;
import org.apache.flume.event.EventBuilder;
import org.apache.flume.instrumentation.SourceCounter;
import org.apache.flume.source.AbstractSource;

/** A pollable source that sends the words of its key "words", three to a batch. */
public final class ListSource extends AbstractSource implements PollableSource, Configurable {
  private Trace trace;
  private SourceCounter counter;
  private String[] words;
  private int sent;

  @Override
  public void setName(String name) {
    super.setName(name);
    trace = new Trace(name);
    trace.call("setName");
  }

  @Override
  public void configure(Context context) {
    trace.call("configure", context);
    words = context.getString("words").split(" ");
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
    counter.setOpenConnectionCount(7);
    super.start();
  }

  @Override
  public Status process() {
    trace.first("process");
    List<Event> batch = new ArrayList<>();
    for (int i = sent; i < Math.min(sent + 3, words.length); i++) {
      batch.add(EventBuilder.withBody(words[i], UTF_8));
    }
    int size = batch.size(); // An interceptor may change the list.
    if (size == 0) {
      return Status.BACKOFF;
    }
    counter.addToEventReceivedCount(size);
    counter.incrementAppendBatchReceivedCount();
    getChannelProcessor().processEventBatch(batch);
    counter.addToEventAcceptedCount(size);
    counter.incrementAppendBatchAcceptedCount();
    sent += size;
    return Status.READY;
  }

  @Override
  public void stop() {
    trace.call("stop");
    counter.stop();
    super.stop();
  }

  @Override
  public long getBackOffSleepIncrement() {
    return 10;
  }

  @Override
  public long getMaxBackOffSleepInterval() {
    return 100;
  }
}
