package bench;

import java.io.BufferedOutputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import org.apache.flume.Channel;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.EventDeliveryException;
import org.apache.flume.Transaction;
import org.apache.flume.conf.Configurable;
import org.apache.flume.sink.AbstractSink;

/** Writes each body as a line of one file, which it flushes before each commit. */
public final class FileSink extends AbstractSink implements Configurable {
  private OutputStream out;
  private int batchSize;

  @Override
  public void configure(Context context) {
    batchSize = context.getInteger("batchSize");
    try {
      out = new BufferedOutputStream(new FileOutputStream(context.getString("file"), true), 1 << 16);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public Status process() throws EventDeliveryException {
    Channel channel = getChannel();
    Transaction transaction = channel.getTransaction();
    transaction.begin();
    try {
      int taken = 0;
      for (; taken < batchSize; taken++) {
        Event event = channel.take();
        if (event == null) {
          break;
        }
        out.write(event.getBody());
        out.write('\n');
      }
      out.flush();
      transaction.commit();
      return taken == 0 ? Status.BACKOFF : Status.READY;
    } catch (IOException e) {
      transaction.rollback();
      throw new EventDeliveryException(e);
    } finally {
      transaction.close();
    }
  }
}
