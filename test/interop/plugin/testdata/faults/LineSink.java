package faults;

import java.io.ByteArrayOutputStream;
import java.util.concurrent.locks.LockSupport;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.EventDeliveryException;
import org.apache.flume.Transaction;
import org.apache.flume.conf.Configurable;
import org.apache.flume.sink.AbstractSink;

/** Appends lines to a file. Its style is how it uses transactions: plain, quiet, spanning or threads. */
public final class LineSink extends AbstractSink implements Configurable {
  private Fault fault;
  private String path;
  private String style;
  private int batchSize;
  private volatile boolean stopped;
  private final Batch batch = new Batch();

  @Override
  public void configure(Context context) {
    fault = new Fault(context);
    path = context.getString("file");
    style = context.getString("style", "plain");
    batchSize = context.getInteger("batchSize", 100);
  }

  @Override
  public void start() {
    fault.lifecycle("start");
    super.start();
    for (int i = 0; style.equals("threads") && i < 3; i++) {
      Batch own = new Batch();
      new Thread(() -> {
        while (!stopped) {
          own.quietly();
        }
      }).start();
    }
  }

  @Override
  public void stop() {
    stopped = true;
    fault.lifecycle("stop");
    super.stop();
  }

  @Override
  public Status process() throws EventDeliveryException {
    switch (style) {
      case "threads": return pause();
      case "quiet": return batch.quietly();
      case "spanning": return batch.take(7);
      default: return batch.take(batchSize);
    }
  }

  private static Status pause() {
    LockSupport.parkNanos(1_000_000);
    return Status.READY;
  }

  private final class Batch {
    private final ByteArrayOutputStream lines = new ByteArrayOutputStream();
    private Transaction transaction;
    private int size;
    private long began;

    Status quietly() {
      try {
        return take(batchSize);
      } catch (EventDeliveryException e) {
        return Status.BACKOFF;
      }
    }

    Status take(int most) throws EventDeliveryException {
      if (transaction == null) {
        transaction = getChannel().getTransaction();
        transaction.begin();
        began = System.nanoTime();
      }
      try {
        Event event = null;
        for (int i = 0; i < most && (event = getChannel().take()) != null; i++, size++) {
          fault.work();
          lines.write(event.getBody());
          lines.write('\n');
        }
        if (!style.equals("spanning") || size >= batchSize || System.nanoTime() - began > 300_000_000) {
          Fault.append(path, lines.toByteArray());
          transaction.commit();
          end();
        }
        return event == null ? Status.BACKOFF : Status.READY;
      } catch (Throwable error) {
        transaction.rollback();
        end();
        throw new EventDeliveryException(error);
      }
    }

    private void end() {
      transaction.close();
      transaction = null;
      lines.reset();
      size = 0;
    }
  }
}
