package flumeagent;

import org.apache.flume.Context;
import org.apache.flume.configfilter.ConfigFilter;

/** A ConfigFilter, which Flume has had since 1.9. */
final class FilterPlugin extends Plugin {
  private volatile ConfigFilter filter;

  FilterPlugin(Definition definition, Link link) {
    super(definition, link);
  }

  @Override
  void configure(Context context) throws Exception {
    filter = create(ConfigFilter.class);
    filter.setName(definition.name);
    filter.initializeWithConfiguration(context.getParameters());
  }

  @Override
  void work(Incoming request, Outgoing reply) throws Exception {
    call("filter()", () -> {
      String value = filter.filter(request.text());
      if (value == null) {
        throw new Refusal("its filter() returned null");
      }
      reply.text(value);
    });
  }
}
