package hdfs

import (
	"encoding/binary"
	"slices"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/format/compress"
	"flume-agent/internal/store/rolling"
)

// format is how events become a file's bytes, and the codec that has a part in that, if any.
type format struct {
	rolling.Format
	codec *codec
}

func (f format) extension() string {
	if f.codec == nil {
		return ""
	}
	return f.codec.extension
}

// newFormat reports any problem to env.Config.
func newFormat(o options, env *flume.Env) format {
	f := format{codec: findCodec(o.Codec)}
	switch {
	case f.codec == nil && o.Codec != "" && !strings.EqualFold(o.Codec, "none"):
		env.Config.Errorf("hdfs.codeC", "the codec %q is not supported; the codecs are gzip, deflate, bzip2, snappy, lz4, zstd", o.Codec)
	case f.codec != nil && o.FileType == "DataStream":
		env.Config.Errorf("hdfs.codeC", "a DataStream is not compressed; set hdfs.fileType = CompressedStream")
	case f.codec == nil && o.FileType == "CompressedStream":
		env.Config.Errorf("hdfs.fileType", "a CompressedStream needs hdfs.codeC")
	case o.FileType == "CompressedStream":
		f.Compress = f.codec.compress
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
		f.Serializer = flume.Serializer{NewEncoder: sequenceFile{codec: f.codec}.NewEncoder}
	case "text", "org.apache.flume.sink.hdfs.hdfstextserializer$builder":
		f.Serializer = flume.Serializer{NewEncoder: sequenceFile{codec: f.codec, text: true}.NewEncoder}
	default:
		env.Config.Errorf("hdfs.writeFormat", "%q is not one of Writable, Text", o.WriteFormat)
	}
	return f
}

// codec is one of Hadoop's compression codecs. Its streams may be joined end to end.
type codec struct {
	name, extension string
	compress        compress.Func
}

var codecs = []codec{
	{"Gzip", ".gz", compress.Gzip},
	{"Default", ".deflate", compress.Zlib},
	{"Deflate", ".deflate", compress.Zlib},
	{"BZip2", ".bz2", compress.Bzip2},
	{"Snappy", ".snappy", inBlocks(compress.Snappy)},
	{"Lz4", ".lz4", inBlocks(compress.LZ4)},
	{"ZStandard", ".zst", compress.Zstd},
}

func (c *codec) class() string { return "org.apache.hadoop.io.compress." + c.name + "Codec" }

func findCodec(name string) *codec {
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
