package flumeagent;

import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.management.JMException;
import javax.management.MBeanAttributeInfo;
import javax.management.MBeanServer;
import javax.management.MBeanServerFactory;
import javax.management.ObjectName;

/** The counters that plugins register with JMX, which is where Flume's own monitoring reads them. */
final class Counters {
  private static final String DOMAIN = "org.apache.flume.";

  private final AtomicBoolean reading = new AtomicBoolean();
  private volatile Outgoing latest = new Outgoing(Op.COUNTERS, 0);

  /** Returns the last reading and starts the next, which calls into plugins and so may never end. */
  Outgoing latest(Executor threads) {
    if (!reading.getAndSet(true)) {
      threads.execute(() -> {
        try {
          latest = read();
        } finally {
          reading.set(false);
        }
      });
    }
    return latest;
  }

  private static Outgoing read() {
    Outgoing values = new Outgoing(Op.COUNTERS, 0);
    // Asking for the platform's server would start it, for a JVM whose plugins may have no counters.
    for (MBeanServer server : MBeanServerFactory.findMBeanServer(null)) {
      for (ObjectName bean : server.queryNames(null, null)) {
        if (bean.getDomain().startsWith(DOMAIN) && bean.getKeyProperty("type") != null) {
          add(values, server, bean);
        }
      }
    }
    return values;
  }

  private static void add(Outgoing values, MBeanServer server, ObjectName bean) {
    try {
      for (MBeanAttributeInfo attribute : server.getMBeanInfo(bean).getAttributes()) {
        Object value = attribute.isReadable() ? server.getAttribute(bean, attribute.getName()) : null;
        if (value instanceof Number) {
          values.text(bean.getDomain().substring(DOMAIN.length())).text(bean.getKeyProperty("type")).text(attribute.getName())
              .longNumber(Double.doubleToLongBits(((Number) value).doubleValue()));
        }
      }
    } catch (JMException | RuntimeException error) {
      // The bean has just been replaced, or cannot be read; its counters keep their last values.
    }
  }
}
