// Kafka Streams decoding a topic with Jackson, and counting it. Arguments: brokers, topic, records, prefix's bytes.
// The first third of the records warms the JIT compiler up, and the time of the rest is scaled to all.

import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import tools.jackson.databind.json.JsonMapper;

long seen;
double began;

double cpuSeconds() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos() / 1e9;
}

void main(String[] arguments) {
    long records = Long.parseLong(arguments[2]), warmUp = records / 3;
    int prefix = Integer.parseInt(arguments[3]);
    var mapper = new JsonMapper();
    var builder = new StreamsBuilder();
    builder.stream(arguments[1], Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()))
        .mapValues(value -> mapper.readTree(value, prefix, value.length - prefix))
        .foreach((_, tree) -> {
            seen += tree.isObject() ? 1 : 0;
            if (seen == warmUp) began = cpuSeconds();
            if (seen == records) {
                IO.println("[%s, %d]".formatted((cpuSeconds() - began) * records / (records - warmUp), seen));
                Runtime.getRuntime().halt(0);
            }
        });
    var settings = new Properties();
    settings.put("bootstrap.servers", arguments[0]);
    settings.put("application.id", "bench-" + UUID.randomUUID());
    new KafkaStreams(builder.build(), settings).start();
}
