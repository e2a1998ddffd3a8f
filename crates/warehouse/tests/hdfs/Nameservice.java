import java.io.BufferedReader;
import java.io.InputStreamReader;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.crypto.key.KeyProvider;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.ha.HAServiceProtocol.RequestSource;
import org.apache.hadoop.ha.HAServiceProtocol.StateChangeRequestInfo;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.hdfs.server.namenode.ha.BootstrapStandby;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;

/** Two NameNodes and a DataNode. Each line of the input, `failover` or `crash`, changes which NameNode is active. */
public class Nameservice {
  private static final StateChangeRequestInfo BY_HAND = new StateChangeRequestInfo(RequestSource.REQUEST_BY_USER);

  public static void main(String[] arguments) throws Exception {
    DefaultMetricsSystem.setMiniClusterMode(true);
    NameNode.format(of("first"));
    NameNode active = NameNode.createNameNode(arguments, of("first"));
    BootstrapStandby.run(new String[] {"-force"}, of("second"));
    NameNode standby = NameNode.createNameNode(arguments, of("second"));
    active.getRpcServer().transitionToActive(BY_HAND);
    DataNode data = DataNode.createDataNode(arguments, new HdfsConfiguration());
    while (!data.isDatanodeFullyStarted() || !isReady(active) || !isReady(standby)) {
      Thread.sleep(100);
    }
    furnish(active);
    System.out.println("ready");

    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      if (line.equals("crash")) {
        active.stop();
      } else {
        active.getRpcServer().transitionToStandby(BY_HAND);
      }
      standby.getRpcServer().transitionToActive(BY_HAND);
      NameNode former = active;
      active = standby;
      standby = former;
      System.out.println("done");
    }
    Runtime.getRuntime().halt(0);
  }

  private static Configuration of(String id) {
    Configuration configuration = new HdfsConfiguration();
    configuration.set("dfs.ha.namenode.id", id);
    String own = configuration.get("hadoop.tmp.dir") + "/" + id;
    configuration.set("dfs.namenode.name.dir", "file://" + own);
    configuration.set("hadoop.security.key.provider.path", "jceks://file" + own + ".keys");
    return configuration;
  }

  private static boolean isReady(NameNode node) {
    return !node.isInSafeMode() && node.getNamesystem().getNumLiveDataNodes() > 0;
  }

  /** Directories that anyone may write in, one of them an encryption zone, and one that only the superuser may. */
  private static void furnish(NameNode active) throws Exception {
    DistributedFileSystem files = (DistributedFileSystem) FileSystem.get(new HdfsConfiguration());
    for (String name : new String[] {"/user", "/user/hive/warehouse", "/user/zone", "/closed"}) {
      files.mkdirs(new Path(name));
      files.setPermission(new Path(name), new FsPermission(name.equals("/closed") ? "755" : "1777"));
    }
    active.getNamesystem().getProvider().createKey("key", new KeyProvider.Options(new HdfsConfiguration()));
    files.createEncryptionZone(new Path("/user/zone"), "key");
  }
}
