import static java.nio.charset.StandardCharsets.UTF_8;

import javax.jms.BytesMessage;
import javax.jms.Connection;
import javax.jms.Message;
import javax.jms.MessageProducer;
import javax.jms.Session;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.broker.region.DestinationStatistics;
import org.apache.activemq.command.ActiveMQQueue;

/** Runs ActiveMQ at a URL with that many messages in the queue "orders", and says when all have been acknowledged. */
public final class Broker {
  private Broker() {}

  public static void main(String[] args) throws Exception {
    String url = args[0];
    int count = Integer.parseInt(args[1]);
    BrokerService broker = new BrokerService();
    broker.setPersistent(false);
    broker.setUseJmx(false);
    broker.addConnector(url);
    broker.start();

    ActiveMQQueue queue = new ActiveMQQueue("orders");
    Connection connection = new ActiveMQConnectionFactory(url).createConnection();
    Session session = connection.createSession(true, Session.SESSION_TRANSACTED);
    MessageProducer producer = session.createProducer(queue);
    for (int i = 0; i < count; i++) {
      Message message = i % 2 == 0 ? session.createTextMessage("pedido nº " + i) : bytes(session, "pedido nº " + i);
      message.setIntProperty("n", i);
      producer.send(message);
    }
    session.commit();
    connection.close();
    System.out.println("messages are queued");

    DestinationStatistics statistics = broker.getDestination(queue).getDestinationStatistics();
    while (statistics.getDequeues().getCount() < count) {
      Thread.sleep(20);
    }
    System.out.println("messages are acknowledged");
    broker.waitUntilStopped();
  }

  private static Message bytes(Session session, String text) throws Exception {
    BytesMessage message = session.createBytesMessage();
    message.writeBytes(text.getBytes(UTF_8));
    return message;
  }
}
