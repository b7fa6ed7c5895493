package hdfs

import (
	"encoding/binary"
	"slices"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/format/compress"
	"flume-agent/internal/format/parquet"
	"flume-agent/internal/store/rolling"
)

// format is how events become a file's bytes: as they are written, and when a staged file is finished.
type format struct {
	rolling.Format
	conversion rolling.Conversion
	extension  string
}

// newFormat reports any problem to env.Config.
func newFormat(o options, env *flume.Env) format {
	codec := findCodec(o.Codec)
	if o.FileType == "Parquet" {
		return newParquet(o, codec, env.Config)
	}
	for key := range env.Config.Sub("parquet").Keys() {
		env.Config.Warnf("parquet."+key, "is ignored, because hdfs.fileType is not Parquet")
	}
	var f format
	if codec != nil {
		f.extension = codec.extension
	}
	switch {
	case codec == nil && o.Codec != "" && !strings.EqualFold(o.Codec, "none"):
		env.Config.Errorf("hdfs.codeC", "the codec %q is not supported; the codecs are gzip, deflate, bzip2, snappy, lz4, zstd, lzop", o.Codec)
	case codec != nil && o.FileType == "DataStream":
		env.Config.Errorf("hdfs.codeC", "a DataStream is not compressed; set hdfs.fileType = CompressedStream")
	case codec == nil && o.FileType == "CompressedStream":
		env.Config.Errorf("hdfs.fileType", "a CompressedStream needs hdfs.codeC")
	case codec == &lzop && o.FileType == "SequenceFile":
		env.Config.Errorf("hdfs.codeC", "lzop is a kind of file, and cannot be inside a SequenceFile; set hdfs.fileType = CompressedStream")
	case codec == &lzop:
		f.conversion = rolling.ToLzop
	case o.FileType == "CompressedStream":
		f.Compress = codec.compress
	}
	if o.FileType != "SequenceFile" {
		f.Serializer, _ = env.Serializer(o.Serializer)
		return f
	}
	if env.Config.Has("serializer") {
		env.Config.Warnf("serializer", "is ignored, because hdfs.fileType is SequenceFile; set that to DataStream")
	}
	o.Serializer.Skip()
	switch strings.ToLower(o.WriteFormat) {
	case "writable", "org.apache.flume.sink.hdfs.hdfswritableserializer$builder":
		f.Serializer = flume.Serializer{NewEncoder: sequenceFile{codec: codec}.NewEncoder}
	case "text", "org.apache.flume.sink.hdfs.hdfstextserializer$builder":
		f.Serializer = flume.Serializer{NewEncoder: sequenceFile{codec: codec, text: true}.NewEncoder}
	default:
		env.Config.Errorf("hdfs.writeFormat", "%q is not one of Writable, Text", o.WriteFormat)
	}
	return f
}

func newParquet(o options, codec *codec, keys flume.Config) format {
	name := "snappy"
	switch {
	case codec != nil && codec.inParquet != "":
		name = codec.inParquet
	case strings.EqualFold(o.Codec, "none"):
		name = "none"
	case o.Codec != "":
		keys.Errorf("hdfs.codeC", "the codec %q is not supported in Parquet; its codecs are snappy, gzip, zstd, none", o.Codec)
	}
	if keys.Has("serializer") {
		keys.Warnf("serializer", "is ignored, because hdfs.fileType is Parquet; parquet.columns says what a row holds")
	}
	o.Serializer.Skip()
	return format{rolling.Format{Serializer: parquet.NewSerializer(o.Parquet, name, o.TimeZone.Location(), keys)}, rolling.ToParquet, ".parquet"}
}

// codec is one of Hadoop's compression codecs. Its streams may be joined end to end.
type codec struct {
	name, extension string
	compress        compress.Func
	// inParquet is its name in Parquet files, if they can have it.
	inParquet string
}

var codecs = []codec{
	{"Gzip", ".gz", compress.Gzip, "gzip"},
	{"Default", ".deflate", compress.Zlib, ""},
	{"Deflate", ".deflate", compress.Zlib, ""},
	{"BZip2", ".bz2", compress.Bzip2, ""},
	{"Snappy", ".snappy", inBlocks(compress.Snappy), "snappy"},
	{"Lz4", ".lz4", inBlocks(compress.LZ4), ""},
	{"ZStandard", ".zst", compress.Zstd, "zstd"},
}

// lzop is no part of Hadoop itself. Hadoop's readers for it stop after the first stream, so a file is compressed when it is finished.
var lzop = codec{name: "Lzop", extension: ".lzo"}

var lzopNames = []string{"lzop", "lzopcodec", "com.hadoop.compression.lzo.lzopcodec", "org.apache.hadoop.io.compress.lzopcodec"}

func (c *codec) class() string { return "org.apache.hadoop.io.compress." + c.name + "Codec" }

func findCodec(name string) *codec {
	if slices.Contains(lzopNames, strings.ToLower(name)) {
		return &lzop
	}
	if strings.EqualFold(name, "zstd") {
		name = "ZStandard"
	}
	for i, c := range codecs {
		if strings.EqualFold(name, c.name) || strings.EqualFold(name, c.name+"Codec") || strings.EqualFold(name, c.class()) {
			return &codecs[i]
		}
	}
	return nil
}

// inBlocks adds Hadoop's framing, which is not that of the snappy and lz4
// commands: each block follows its size before and after compression.
func inBlocks(block compress.Func) compress.Func {
	// A block must fit a reader's buffer, 256 KiB by default, even if it grows.
	const blockSize = 128 << 10
	return func(dst, src []byte) []byte {
		for plain := range slices.Chunk(src, blockSize) {
			dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(plain))), 0, 0, 0, 0)
			start := len(dst)
			dst = block(dst, plain)
			binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
		}
		return dst
	}
}
