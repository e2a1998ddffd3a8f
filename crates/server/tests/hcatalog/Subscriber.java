import javax.jms.Connection;
import javax.jms.JMSException;
import javax.jms.MessageConsumer;
import javax.jms.Session;
import javax.jms.TextMessage;
import org.apache.activemq.ActiveMQConnectionFactory;

/** Takes added partitions from a durable subscription to a topic, until one has the text given. */
public final class Subscriber {
    private static final long PATIENCE_MILLIS = 60_000;

    private Subscriber() {}

    /** The broker's URL, the topic and the text. Without the text, it only subscribes. */
    public static void main(String[] arguments) throws JMSException {
        ActiveMQConnectionFactory factory = new ActiveMQConnectionFactory("flow", "secret", arguments[0]);
        factory.setWatchTopicAdvisories(false);
        Connection connection = factory.createConnection();
        try {
            connection.setClientID("workflow");
            Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
            MessageConsumer consumer = session.createDurableSubscriber(
                    session.createTopic(arguments[1]), "partitions", "HCAT_EVENT = 'ADD_PARTITION'", false);
            connection.start();
            for (boolean done = arguments.length < 3; !done; ) {
                TextMessage message = (TextMessage) consumer.receive(PATIENCE_MILLIS);
                if (message == null) {
                    throw new JMSException("No message has " + arguments[2]);
                }
                System.out.printf("%s %s %s%n", message.getStringProperty("HCAT_MESSAGE_FORMAT"),
                        message.getStringProperty("HCAT_MESSAGE_VERSION"), message.getText());
                done = message.getText().contains(arguments[2]);
            }
        } finally {
            connection.close();
        }
    }
}
