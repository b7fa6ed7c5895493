package hdfs

import (
	"time"

	"flume-agent/flume"
	"flume-agent/internal/format/parquet"
	"flume-agent/internal/java/javatime"
)

type options struct {
	settings   `key:"hdfs"`
	Parquet    parquet.Options `key:"parquet"`
	Serializer flume.Config    `key:"serializer" default:"text" help:"The format inside a DataStream or CompressedStream. Its own keys go below this one."`
}

type settings struct {
	Path             string `key:"path" required:"true" help:"The folder to write to, with escapes: hdfs://namenode/..., s3a://bucket/..., abfss://container@account.dfs.core.windows.net/..., gs://bucket/..., file:///..., or a path on fs.defaultFS."`
	FilePrefix       string `key:"filePrefix" default:"FlumeData" help:"What file names begin with, with escapes. A dot and a number follow."`
	FileSuffix       string `key:"fileSuffix" help:"What file names end with, in place of the codec's extension. No dot is added."`
	InUsePrefix      string `key:"inUsePrefix" help:"What goes before the name of an open file."`
	InUseSuffix      string `key:"inUseSuffix" default:".tmp" help:"What goes after the name of an open file."`
	EmptyInUseSuffix bool   `key:"emptyInUseSuffix" default:"false" help:"Whether open files go without inUseSuffix."`

	Round      bool          `key:"round" default:"false" help:"Whether the time is rounded down for all escapes but %t."`
	RoundUnit  string        `key:"roundUnit" default:"second" help:"What is rounded: second, minute or hour."`
	RoundValue int           `key:"roundValue" default:"1" help:"The unit is rounded down to a multiple of this."`
	TimeZone   javatime.Zone `key:"timeZone" help:"The zone of time escapes, such as Asia/Shanghai or GMT+8. Unset, the local one."`
	LocalTime  bool          `key:"useLocalTimeStamp" default:"false" help:"Whether time escapes use the present time in place of the timestamp header."`

	RollInterval time.Duration `key:"rollInterval" default:"30" unit:"s" min:"-1" help:"The age at which a file is closed; 0 for never."`
	RollSize     int64         `key:"rollSize" default:"1024" unit:"bytes" min:"-1" help:"The sum of bodies, before compression, at which a file is closed; 0 for no limit."`
	RollCount    int64         `key:"rollCount" default:"10" min:"-1" help:"The number of events at which a file is closed; 0 for no limit."`
	IdleTimeout  time.Duration `key:"idleTimeout" default:"0" unit:"s" min:"-1" help:"How long a file without new events stays open; 0 for no limit."`
	MaxOpenFiles int           `key:"maxOpenFiles" default:"5000" min:"1" help:"Past this many open files, those written least recently are closed."`

	FileType    string `key:"fileType" default:"SequenceFile" oneof:"SequenceFile DataStream CompressedStream Parquet" help:"The kind of file."`
	Codec       string `key:"codeC" help:"gzip, deflate, bzip2, snappy, lz4, zstd or lzop, or the name of Hadoop's class for one. Parquet takes snappy, its default, gzip, zstd or none."`
	WriteFormat string `key:"writeFormat" default:"Writable" help:"The values of a SequenceFile: Writable (bytes) or Text. Other file types do not read it."`

	BatchSize      int           `key:"batchSize" default:"100" min:"1" help:"The most events in one take. Takes that are at hand share a sync."`
	Threads        int           `key:"threadsPoolSize" default:"10" min:"1" help:"How many files are written or closed at once, and how many are uploaded."`
	CallTimeout    time.Duration `key:"callTimeout" default:"30000" unit:"ms" min:"-1" help:"How long a namenode, datanode or key management server may take to answer; 0 for no limit."`
	CloseTries     int           `key:"closeTries" default:"0" min:"-1" help:"How often closing and renaming a file is tried before it is left for the next start; 0 for no limit."`
	RetryInterval  time.Duration `key:"retryInterval" default:"180" unit:"s" min:"-1" help:"The wait between those tries; 0 for one try only. With no limit on tries, the wait starts short and doubles up to this."`
	JournalDir     string        `key:"journalDir" default:"~/.flume/hdfs-sink" help:"Where the journal of open files and any staged files are kept, in a folder for each agent and sink name."`
	StagingLimit   int64         `key:"stagingLimit" default:"1073741824" unit:"bytes" min:"1048576" help:"How much may wait on the local disk for an object store, or to become Parquet or lzop. Past it, events wait in the channel."`
	RedirectStaged bool          `key:"redirectStaged" default:"false" help:"Whether a file that was staged for an earlier hdfs.path, and cannot be uploaded there, goes to the present one."`

	Principal string `key:"kerberosPrincipal" help:"The Kerberos principal. _HOST stands for this machine's full name."`
	Keytab    string `key:"kerberosKeytab" help:"The keytab with the principal's key. It is read again at each login."`
	ProxyUser string `key:"proxyUser" help:"The user to write as, on a cluster without Kerberos."`

	RollTimerPoolSize flume.NoEffect `key:"rollTimerPoolSize" help:"Files that are due are closed threadsPoolSize at a time."`
	MinBlockReplicas  flume.NoEffect `key:"minBlockReplicas" help:"A file is closed as soon as its pipeline loses a datanode, and never merely for having few replicas."`
	RawLocal          flume.NoEffect `key:"useRawLocalFileSystem" help:"Local files never get .crc files beside them."`
}

func (s settings) inUseSuffix() string {
	if s.EmptyInUseSuffix {
		return ""
	}
	return s.InUseSuffix
}
