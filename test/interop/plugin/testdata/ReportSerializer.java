package plugins;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.Writer;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.serialization.EventSerializer;

/** Writes a title, a line for each event, and the number of events. It holds its output back until a flush. */
public final class ReportSerializer implements EventSerializer {
  private final Trace trace;
  private final String title;
  private final Writer out;
  private int count;

  private ReportSerializer(Context context, OutputStream out) {
    this.title = context.getString("title");
    this.out = new OutputStreamWriter(out, UTF_8);
    trace = new Trace("serializer-" + title);
    trace.call("build", context);
  }

  @Override
  public void afterCreate() throws IOException {
    trace.call("afterCreate");
    out.write("begin " + title + "\n");
  }

  @Override
  public void afterReopen() {
    trace.call("afterReopen");
  }

  @Override
  public void write(Event event) throws IOException {
    trace.first("write");
    out.write(Events.line(event));
    count++;
  }

  @Override
  public void flush() throws IOException {
    out.flush();
  }

  @Override
  public void beforeClose() throws IOException {
    trace.call("beforeClose");
    out.write("end after " + count + "\n");
    out.flush();
  }

  @Override
  public boolean supportsReopen() {
    return false;
  }

  /** Builds a {@link ReportSerializer}. */
  public static final class Builder implements EventSerializer.Builder {
    @Override
    public EventSerializer build(Context context, OutputStream out) {
      return new ReportSerializer(context, out);
    }
  }
}
