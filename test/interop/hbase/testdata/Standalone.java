import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.HConstants;
import org.apache.hadoop.hbase.LocalHBaseCluster;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.zookeeper.MiniZooKeeperCluster;

/**
 * Runs ZooKeeper and HBase as hbase-site.xml says, with the table "visits". When its standard input ends, it writes
 * the table's rows to the file that its argument names, and exits.
 */
public final class Standalone {
  private static final TableName VISITS = TableName.valueOf("visits");

  private Standalone() {}

  public static void main(String[] args) throws Exception {
    Configuration conf = HBaseConfiguration.create();
    MiniZooKeeperCluster zooKeeper = new MiniZooKeeperCluster(conf);
    zooKeeper.addClientPort(conf.getInt(HConstants.ZOOKEEPER_CLIENT_PORT, 0));
    zooKeeper.startup(new File("zookeeper"));
    LocalHBaseCluster cluster = new LocalHBaseCluster(conf);
    cluster.startup();

    try (Connection connection = ConnectionFactory.createConnection(conf); Admin admin = connection.getAdmin()) {
      admin.createTable(TableDescriptorBuilder.newBuilder(VISITS).setColumnFamily(ColumnFamilyDescriptorBuilder.of("v")).build());
      System.out.println("the table is ready");
      new BufferedReader(new InputStreamReader(System.in, UTF_8)).readLine();
      Files.write(Paths.get(args[0]), rows(connection));
    }
    Runtime.getRuntime().halt(0);
  }

  private static List<String> rows(Connection connection) throws IOException {
    List<String> rows = new ArrayList<>();
    try (Table table = connection.getTable(VISITS); ResultScanner results = table.getScanner(new Scan())) {
      for (Result result : results) {
        StringBuilder row = new StringBuilder(new String(result.getRow(), UTF_8));
        for (Cell cell : result.rawCells()) {
          row.append(' ').append(new String(CellUtil.cloneQualifier(cell), UTF_8));
          row.append('=').append(new String(CellUtil.cloneValue(cell), UTF_8));
        }
        rows.add(row.toString());
      }
    }
    return rows;
  }
}
