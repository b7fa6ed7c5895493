import java.util.List;
import java.util.Map;
import org.opensearch.common.logging.LogConfigurator;
import org.opensearch.common.settings.Settings;
import org.opensearch.env.Environment;
import org.opensearch.ingest.PipelineProcessor;
import org.opensearch.ingest.Processor;
import org.opensearch.node.Node;
import org.opensearch.plugins.IngestPlugin;
import org.opensearch.plugins.Plugin;
import org.opensearch.transport.Netty4Plugin;

/** Runs a one-node OpenSearch cluster on loopback. The arguments are its home, HTTP port and transport port. */
public class SingleNode extends Node {
  SingleNode(Settings settings) {
    super(new Environment(settings, null), List.of(Netty4Plugin.class, Processors.class), true);
  }

  /** The stock processors are in a module of their own, but the one that calls another pipeline is in the server. */
  public static class Processors extends Plugin implements IngestPlugin {
    @Override
    public Map<String, Processor.Factory> getProcessors(Processor.Parameters parameters) {
      return Map.of("pipeline", new PipelineProcessor.Factory(parameters.ingestService));
    }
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
