import java.util.List;
import org.opensearch.common.logging.LogConfigurator;
import org.opensearch.common.settings.Settings;
import org.opensearch.env.Environment;
import org.opensearch.node.Node;
import org.opensearch.transport.Netty4Plugin;

/** Runs a one-node OpenSearch cluster on loopback. The arguments are its home, HTTP port and transport port. */
public class SingleNode extends Node {
  SingleNode(Settings settings) {
    super(new Environment(settings, null), List.of(Netty4Plugin.class), true);
  }

  public static void main(String[] args) throws Exception {
    Settings settings = Settings.builder()
        .put("path.home", args[0])
        .put("http.port", args[1])
        .put("transport.port", args[2])
        .put("node.name", "interop")
        .put("network.host", "127.0.0.1")
        .put("discovery.type", "single-node")
        .put("cluster.routing.allocation.disk.threshold_enabled", false)
        .put("http.max_content_length", "1mb")
        .build();
    LogConfigurator.configureWithoutConfig(settings);
    new SingleNode(settings).start();
    System.out.println("the node is up");
    Thread.currentThread().join();
  }
}
