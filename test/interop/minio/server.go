//go:build interop || torture

// Package minio runs a real MinIO for a test.
package minio

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"flume-agent/internal/net/tlsconf/tlstest"
	"flume-agent/test/rig"
)

// The keys of the server's owner.
const (
	AccessKey = "test-owner"
	SecretKey = "test-owner/secret+key"
)

// Setup describes a server. The zero value speaks plain HTTP, and takes any region.
type Setup struct {
	Region string
	// Env is further variables, such as MINIO_KMS_SECRET_KEY.
	Env []string
	// Authority issues the server's certificate, and so turns on TLS.
	Authority *tlstest.Identity
}

// Server is a MinIO on loopback, which runs until the test ends.
type Server struct {
	*rig.Process
	Port int
	URL  string
	// Client acts as the owner.
	Client *s3.Client

	t    testing.TB
	dir  string
	env  []string
	http *http.Client
}

// Start returns once the server is ready. It has no bucket yet.
func Start(t testing.TB, setup Setup) *Server {
	t.Helper()
	transport := &http.Transport{DisableKeepAlives: true}
	s := &Server{Port: rig.FreePort(t), t: t, dir: t.TempDir(), http: &http.Client{Transport: transport}}
	s.URL, s.env = "http://"+rig.Address(s.Port), append([]string{"MINIO_SITE_REGION=" + setup.Region}, setup.Env...)
	if setup.Authority != nil {
		own := setup.Authority.Issue("127.0.0.1")
		rig.Append(t, filepath.Join(s.dir, "public.crt"), string(own.CertificatePEM()))
		rig.Append(t, filepath.Join(s.dir, "private.key"), string(own.KeyPEM()))
		s.URL, transport.TLSClientConfig = "https://"+rig.Address(s.Port), &tls.Config{RootCAs: x509.NewCertPool()}
		transport.TLSClientConfig.RootCAs.AddCert(setup.Authority.Certificate)
	}
	s.Client = s3.New(s3.Options{
		BaseEndpoint: &s.URL, Region: cmp.Or(setup.Region, "us-east-1"), HTTPClient: s.http, ResponseChecksumValidation: aws.ResponseChecksumValidationWhenRequired,
		Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
	})
	s.Restart()
	return s
}

// Restart starts a server that was killed again, with its port and its objects.
func (s *Server) Restart() {
	s.t.Helper()
	cmd := exec.Command(rig.Program(s.t, filepath.Join(rig.Root(), ".cache/minio/bin/minio")),
		"server", "--quiet", "--address", rig.Address(s.Port), "--certs-dir", s.dir, filepath.Join(s.dir, "data"))
	cmd.Env = append([]string{
		"HOME=" + s.dir, "PATH=" + os.Getenv("PATH"), "MINIO_ROOT_USER=" + AccessKey, "MINIO_ROOT_PASSWORD=" + SecretKey,
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
		"MINIO_CI_CD=on", // Small buffers, and a folder on the root disk.
	}, s.env...)
	s.Process = rig.Spawn(s.t, cmd)
	s.Await("MinIO being ready", func() bool {
		reply, err := s.http.Get(s.URL + "/minio/health/cluster")
		return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
	})
}

// Flags returns the agent's flags for this server and its owner's keys.
func (s *Server) Flags() []string {
	return []string{
		"-Dfs.s3a.endpoint=" + s.URL, "-Dfs.s3a.path.style.access=true", "-Dfs.s3a.access.key=" + AccessKey, "-Dfs.s3a.secret.key=" + SecretKey,
	}
}

// MakeBucket makes an empty bucket.
func (s *Server) MakeBucket(bucket string) {
	s.t.Helper()
	_, err := s.Client.CreateBucket(s.t.Context(), &s3.CreateBucketInput{Bucket: &bucket})
	rig.Must(s.t, err)
}

// Keys returns the keys of a bucket's objects, in order.
func (s *Server) Keys(bucket string) (keys []string) {
	s.t.Helper()
	for pages := s3.NewListObjectsV2Paginator(s.Client, &s3.ListObjectsV2Input{Bucket: &bucket}); pages.HasMorePages(); {
		page, err := pages.NextPage(s.t.Context())
		rig.Must(s.t, err)
		for _, object := range page.Contents {
			keys = append(keys, *object.Key)
		}
	}
	return keys
}

// Read returns an object.
func (s *Server) Read(bucket, key string) []byte {
	s.t.Helper()
	object, err := s.Client.GetObject(s.t.Context(), &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	rig.Must(s.t, err)
	defer object.Body.Close()
	data, err := io.ReadAll(object.Body)
	rig.Must(s.t, err)
	return data
}

// Unfinished returns the key of each upload in parts that was begun, and neither completed nor aborted.
// It sees only those that were begun since the server's last start.
func (s *Server) Unfinished(bucket string) (keys []string) {
	s.t.Helper()
	list, err := s.Client.ListMultipartUploads(s.t.Context(), &s3.ListMultipartUploadsInput{Bucket: &bucket})
	rig.Must(s.t, err)
	for _, upload := range list.Uploads {
		keys = append(keys, *upload.Key)
	}
	return keys
}
