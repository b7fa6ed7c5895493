package faults;

import java.io.IOException;
import java.io.OutputStream;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.serialization.EventSerializer;

/** Writes lines between a "[" and a "]". It is its own builder. */
public final class LineSerializer implements EventSerializer, EventSerializer.Builder {
  private Fault fault;
  private OutputStream out;

  @Override
  public EventSerializer build(Context context, OutputStream out) {
    fault = new Fault(context);
    this.out = out;
    return this;
  }

  @Override
  public void afterCreate() throws IOException {
    fault.lifecycle("start");
    out.write(new byte[] {'[', '\n'});
  }

  @Override
  public void afterReopen() {}

  @Override
  public void write(Event event) throws IOException {
    out.write(event.getBody());
    fault.work();
    out.write('\n');
  }

  @Override
  public void flush() {}

  @Override
  public void beforeClose() throws IOException {
    fault.lifecycle("stop");
    out.write(new byte[] {']', '\n'});
  }

  @Override
  public boolean supportsReopen() {
    return false;
  }
}
