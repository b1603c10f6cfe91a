import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ArrayNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/**
 * Runs each case's `sql` as a streaming job of Apache Flink over the case's streams, and adds the `rows` that came out.
 *
 * <p>usage: SqlOracle CASES.jsonl RECORDED.jsonl
 */
public class SqlOracle {
    static final ObjectMapper JSON = new ObjectMapper();

    static void addStream(StreamExecutionEnvironment env, StreamTableEnvironment tables, JsonNode spec, String name) {
        var rows = new ArrayList<Row>();
        for (JsonNode step : spec.get("steps")) {
            if (!step.get("stream").asText().equals(name)) continue;
            for (JsonNode event : step.get("events")) {
                rows.add(Row.of(event.get("id").asLong(), event.get("k").textValue(), event.get("ts").asLong(), event.get("v").asLong()));
            }
        }
        if (rows.isEmpty()) return;
        var type = Types.ROW_NAMED(new String[] {"id", "k", "ts", "v"}, Types.LONG, Types.STRING, Types.LONG, Types.LONG);
        String delay = spec.at("/query/watermark/delay").asText().replace("s", "");
        Schema schema = Schema.newBuilder().columnByExpression("at_time", "CAST(TO_TIMESTAMP_LTZ(ts, 3) AS TIMESTAMP(3))")
                .watermark("at_time", "at_time - INTERVAL '" + delay + "' SECOND").build();
        tables.createTemporaryView(name, env.fromData(rows, type), schema);
    }

    static void record(ObjectNode spec) throws Exception {
        var config = new Configuration();
        for (String host : List.of("rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host")) config.setString(host, "127.0.0.1");
        var env = StreamExecutionEnvironment.createLocalEnvironment(1, config);
        var tables = StreamTableEnvironment.create(env);
        tables.getConfig().set("table.local-time-zone", "UTC");
        for (String name : List.of("s", "t")) addStream(env, tables, spec, name);
        ArrayNode rows = spec.putArray("rows");
        try (var results = tables.executeSql(spec.get("sql").asText()).collect()) {
            while (results.hasNext()) {
                Row row = results.next();
                if (row.getKind() != RowKind.INSERT) throw new IllegalStateException("the query is not append-only");
                ObjectNode fields = rows.addObject();
                for (String name : row.getFieldNames(true)) fields.putPOJO(name, row.getField(name));
            }
        }
    }

    public static void main(String[] args) throws Exception {
        try (var out = new PrintWriter(args[1])) {
            for (String line : Files.readAllLines(Path.of(args[0]))) {
                var spec = (ObjectNode) JSON.readTree(line);
                record(spec);
                out.println(JSON.writeValueAsString(spec));
            }
        }
        System.exit(0);
    }
}
