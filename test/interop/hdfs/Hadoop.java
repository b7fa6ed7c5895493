import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.generic.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.crypto.key.KeyProvider;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.*;
import org.apache.hadoop.hdfs.client.HdfsDataInputStream;
import org.apache.hadoop.io.*;
import org.apache.hadoop.io.compress.*;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * Runs one command from each line of standard input, and answers each with a line: "ok" or "failed: ...".
 * Its settings are the site files on the classpath.
 */
public class Hadoop {
  static final Configuration conf = new HdfsConfiguration();
  static final Deque<MiniDFSCluster.DataNodeProperties> stopped = new ArrayDeque<>();
  static MiniDFSCluster cluster;

  public static void main(String[] args) throws Exception {
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = commands.readLine()) != null; ) {
      try {
        run(line.split(" "));
        System.out.println("ok");
      } catch (Throwable e) {
        e.printStackTrace();
        System.out.println("failed: " + e.toString().replace('\n', ' '));
      }
    }
    Runtime.getRuntime().halt(0);
  }

  static void run(String[] words) throws Exception {
    switch (words[0]) {
      case "start" -> start(words[1], Integer.parseInt(words[2]), Arrays.copyOfRange(words, 3, words.length));
      case "activate" -> cluster.transitionToActive(Integer.parseInt(words[1]));
      case "stop-namenode" -> cluster.shutdownNameNode(Integer.parseInt(words[1]));
      case "start-namenode" -> cluster.restartNameNode(Integer.parseInt(words[1]), false);
      case "stop-datanode" -> stopped.push(cluster.stopDataNode(0));
      case "start-datanode" -> cluster.restartDataNode(stopped.pop(), true);
      case "erasure-code" -> {
        DistributedFileSystem fs = (DistributedFileSystem) FileSystem.get(conf);
        fs.mkdirs(new Path(words[1]));
        fs.setErasureCodingPolicy(new Path(words[1]), null);
      }
      case "encrypt" -> encrypt(new Path(words[1]), Integer.parseInt(words[2]));
      case "read" -> read(new Path(words[1]), words[2]);
      default -> throw new IllegalArgumentException(words[0]);
    }
  }

  static void start(String dir, int datanodes, String[] ports) throws Exception {
    UserGroupInformation.setConfiguration(conf);
    MiniDFSCluster.Builder builder = new MiniDFSCluster.Builder(new Configuration(conf), new File(dir)).numDataNodes(datanodes);
    if (ports.length == 1) {
      cluster = builder.nameNodePort(Integer.parseInt(ports[0])).build();
    } else {
      MiniDFSNNTopology.NSConf service = new MiniDFSNNTopology.NSConf(conf.get("dfs.nameservices"));
      for (int i = 0; i < ports.length; i++) {
        service.addNN(new MiniDFSNNTopology.NNConf("nn" + i).setIpcPort(Integer.parseInt(ports[i])));
      }
      cluster = builder.nnTopology(new MiniDFSNNTopology().addNameservice(service)).build();
      cluster.transitionToActive(0);
    }
    cluster.waitActive();
    FileSystem.get(conf).setPermission(new Path("/"), new FsPermission((short) 0777));
  }

  /** Makes a folder that is an encryption zone, with a new key of that length. */
  static void encrypt(Path zone, int bits) throws Exception {
    DistributedFileSystem fs = (DistributedFileSystem) FileSystem.get(conf);
    fs.getKeyProvider().createKey(zone.getName(), new KeyProvider.Options(conf).setBitLength(bits));
    fs.mkdirs(zone);
    fs.setPermission(zone, new FsPermission((short) 0777));
    fs.createEncryptionZone(zone, zone.getName());
  }

  /** Lists the files below root into a local file: a line of path, owner and state, then the records, each after a space. */
  static void read(Path root, String listing) throws IOException {
    DistributedFileSystem fs = (DistributedFileSystem) FileSystem.get(conf);
    try (PrintStream out = new PrintStream(new BufferedOutputStream(new FileOutputStream(listing)), false, StandardCharsets.UTF_8)) {
      for (RemoteIterator<LocatedFileStatus> files = fs.listFiles(root, true); files.hasNext(); ) {
        FileStatus file = files.next();
        Path path = file.getPath();
        out.println(path.toUri().getPath() + " " + file.getOwner() + " " + (fs.isFileClosed(path) ? "closed" : "open"));
        try (FSDataInputStream in = fs.open(path)) {
          String magic = new String(in.readNBytes(3), StandardCharsets.ISO_8859_1);
          in.seek(0);
          switch (magic) {
            case "SEQ" -> readSequence(in, out);
            case "Obj" -> readAvro(in, out);
            default -> readText(in, path, out);
          }
        } catch (IOException | RuntimeException e) {
          throw new IOException(path + ": " + e, e);
        }
      }
    }
  }

  static void readSequence(FSDataInputStream in, PrintStream out) throws IOException {
    // The namenode does not know the length of an open file.
    long length = ((HdfsDataInputStream) in).getVisibleLength();
    try (var reader = new SequenceFile.Reader(conf, SequenceFile.Reader.stream(in), SequenceFile.Reader.length(length))) {
      LongWritable key = new LongWritable();
      Writable value = reader.getValueClass() == Text.class ? new Text() : new BytesWritable();
      while (reader.next(key, value)) {
        BinaryComparable bytes = (BinaryComparable) value;
        out.println(" " + key + "\t" + new String(bytes.getBytes(), 0, bytes.getLength(), StandardCharsets.UTF_8));
      }
    }
  }

  static void readAvro(InputStream in, PrintStream out) throws IOException {
    for (GenericRecord record : new DataFileStream<>(in, new GenericDatumReader<GenericRecord>())) {
      Object body = record.get("body");
      out.println(" " + (body instanceof java.nio.ByteBuffer bytes ? StandardCharsets.UTF_8.decode(bytes) : body));
    }
  }

  static void readText(InputStream in, Path path, PrintStream out) throws IOException {
    CompressionCodec codec = new CompressionCodecFactory(conf).getCodec(new Path(path.getName().replaceAll("\\.tmp$", "")));
    try (InputStream plain = codec == null ? in : codec.createInputStream(in)) {
      new BufferedReader(new InputStreamReader(plain, StandardCharsets.UTF_8)).lines().forEach(line -> out.println(" " + line));
    }
  }
}
