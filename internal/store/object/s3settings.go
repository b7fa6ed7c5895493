package object

import (
	"cmp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"flume-agent/internal/net/httpclient"
)

// s3Settings is how to reach a bucket by S3's protocol.
type s3Settings struct {
	bucket, region string
	// endpoint is empty for Amazon's own.
	endpoint    string
	pathStyle   bool
	credentials aws.CredentialsProvider
	transport   *transport
}

func readS3(at address, k *keys) s3Settings {
	get := func(name string) setting { return k.get("fs.s3a.bucket."+at.bucket+"."+name, "fs.s3a."+name) }
	s := s3Settings{
		bucket: at.bucket, region: cmp.Or(get("endpoint.region").value, "us-east-1"), endpoint: get("endpoint").value,
		pathStyle: k.flag(get("path.style.access"), false), transport: newTransport(k.Timeout, nil, httpclient.Proxies(k.System).For),
	}
	if s.endpoint != "" && !strings.Contains(s.endpoint, "://") {
		scheme := "http://"
		if k.flag(get("connection.ssl.enabled"), true) {
			scheme = "https://"
		}
		s.endpoint = scheme + s.endpoint
	}
	id, secret := k.secret(get("access.key")), k.secret(get("secret.key"))
	if !id.isSet() || !secret.isSet() {
		k.problemf("set %s and %s", id.name, secret.name)
	}
	s.credentials = credentials.NewStaticCredentialsProvider(id.value, secret.value, k.secret(get("session.token")).value)
	return s
}
