import java.io.File;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import org.apache.flume.Event;
import org.apache.flume.api.RpcClient;
import org.apache.flume.api.RpcClientFactory;
import org.apache.flume.event.EventBuilder;

/** Makes an append and an appendBatch call with the SDK client that each properties file describes. */
public class SdkClient {
  public static void main(String[] files) throws Exception {
    for (String file : files) {
      RpcClient client = RpcClientFactory.getInstance(new File(file));
      client.append(event("one"));
      client.appendBatch(List.of(event("two"), event("three")));
      client.close();
    }
    System.exit(0);
  }

  private static Event event(String body) {
    return EventBuilder.withBody(body, StandardCharsets.UTF_8, Map.of("city", "\u5317\u4eac"));
  }
}
