import com.google.gson.Gson;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.flume.Context;
import org.apache.flume.instrumentation.MonitorService;
import org.apache.flume.instrumentation.util.JMXPollUtil;

/** Keeps what Flume serves at /metrics in the file metrics.json. Flume's own server cannot be held to loopback. */
public class MetricsFile implements MonitorService {
  private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();

  @Override
  public void configure(Context context) {}

  @Override
  public void start() {
    timer.scheduleWithFixedDelay(MetricsFile::write, 0, 100, TimeUnit.MILLISECONDS);
  }

  @Override
  public void stop() {
    timer.shutdown();
  }

  private static void write() {
    try {
      Path fresh = Files.writeString(Path.of("metrics.new"), new Gson().toJson(JMXPollUtil.getAllMBeans()));
      Files.move(fresh, Path.of("metrics.json"), StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
