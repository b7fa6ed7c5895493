// Package avro is Avro's schemas, container files and binary encoding, and Flume's event record in it.
//
// goavro does what happens once for a file or a connection: it checks and
// fingerprints schemas, and encodes and decodes container headers and RPC
// handshakes. It allocates a map for each record and a box for each value, so
// what runs for each event is written out here, with a benchmark against it.
package avro
