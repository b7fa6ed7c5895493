package plugins;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import org.apache.flume.Channel;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.EventDeliveryException;
import org.apache.flume.Transaction;
import org.apache.flume.conf.Configurable;
import org.apache.flume.instrumentation.SinkCounter;
import org.apache.flume.sink.AbstractSink;

/** Appends events to a file, four to a transaction. It fails once, at the body that "failAt" gives, and rolls back. */
public final class BatchSink extends AbstractSink implements Configurable {
  private static final int BATCH_SIZE = 4;

  private Trace trace;
  private SinkCounter counter;
  private File file;
  private String failAt;

  @Override
  public void setName(String name) {
    super.setName(name);
    trace = new Trace(name);
    trace.call("setName");
  }

  @Override
  public void configure(Context context) {
    trace.call("configure", context);
    file = new File(context.getString("file"));
    failAt = context.getString("failAt");
    counter = new SinkCounter(getName());
  }

  @Override
  public void setChannel(Channel channel) {
    trace.call("setChannel " + channel.getName());
    super.setChannel(channel);
  }

  @Override
  public void start() {
    trace.call("start");
    counter.start();
    counter.incrementConnectionCreatedCount();
    super.start();
  }

  @Override
  public Status process() throws EventDeliveryException {
    trace.first("process");
    Transaction transaction = getChannel().getTransaction();
    transaction.begin();
    try {
      int written = writeBatch();
      transaction.commit();
      counter.addToEventDrainSuccessCount(written);
      return written == 0 ? Status.BACKOFF : Status.READY;
    } catch (IOException e) {
      transaction.rollback();
      counter.incrementConnectionFailedCount();
      throw new EventDeliveryException(e);
    } finally {
      transaction.close();
    }
  }

  private int writeBatch() throws IOException {
    StringBuilder lines = new StringBuilder();
    int taken = 0;
    for (; taken < BATCH_SIZE; taken++) {
      Event event = getChannel().take();
      if (event == null) {
        break;
      }
      if (Events.body(event).equals(failAt)) {
        failAt = null;
        throw new IOException("a planned failure");
      }
      lines.append(Events.line(event));
    }
    try (OutputStream out = new FileOutputStream(file, true)) {
      out.write(lines.toString().getBytes(UTF_8));
    }
    return taken;
  }

  @Override
  public void stop() {
    trace.call("stop");
    counter.stop();
    super.stop();
  }
}
