package faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.util.ArrayList;
import java.util.List;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.EventDeliveryException;
import org.apache.flume.event.EventBuilder;
import org.apache.flume.source.AbstractPollableSource;

/** Follows a file. The length of another file is how far the channel has accepted it. */
public final class LineSource extends AbstractPollableSource {
  private Fault fault;
  private String path;
  private boolean singly;

  @Override
  protected void doConfigure(Context context) {
    fault = new Fault(context);
    path = context.getString("file");
    singly = context.getBoolean("singly", false);
  }

  @Override
  protected void doStart() {
    fault.lifecycle("start");
  }

  @Override
  protected void doStop() {
    fault.lifecycle("stop");
  }

  @Override
  public long getMaxBackOffSleepInterval() {
    return 20;
  }

  @Override
  protected Status doProcess() throws EventDeliveryException {
    byte[] chunk = new byte[512];
    try (RandomAccessFile in = new RandomAccessFile(path, "r")) {
      in.seek(new File(path + ".read").length());
      String text = new String(chunk, 0, Math.max(in.read(chunk), 0), UTF_8);
      text = text.substring(0, (singly ? text.indexOf('\n') : text.lastIndexOf('\n')) + 1);
      if (text.isEmpty()) {
        return Status.BACKOFF;
      }
      List<Event> events = new ArrayList<>();
      for (String line : text.split("\n")) {
        fault.work();
        events.add(EventBuilder.withBody(line, UTF_8));
      }
      if (singly) {
        getChannelProcessor().processEvent(events.get(0));
      } else {
        getChannelProcessor().processEventBatch(events);
      }
      Fault.append(path + ".read", text);
      return Status.READY;
    } catch (IOException e) {
      throw new EventDeliveryException(e);
    }
  }
}
