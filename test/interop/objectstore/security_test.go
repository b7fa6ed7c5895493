//go:build interop

package objectstore

import (
	"crypto/md5"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"flume-agent/internal/net/tlsconf/tlstest"
	"flume-agent/internal/testing/expect"
	"flume-agent/test/interop/azurite"
	"flume-agent/test/interop/minio"
	"flume-agent/test/rig"
)

// bothSizes makes one object of two parts, and then a small one.
const bothSizes = "hdfs.rollInterval = 0\nhdfs.batchSize = 1000\nhdfs.rollCount = 9000\nhdfs.idleTimeout = 2"

func sendBothSizes(f *feed, authority tlstest.Identity) {
	f.add(9001, 1000)
	f.start("-Djavax.net.ssl.trustStore="+authority.Truststore(), "-Djavax.net.ssl.trustStorePassword="+tlstest.Password)
}

// TestMinIOSettings uses TLS, and a region that the agent is not told.
func TestMinIOSettings(t *testing.T) {
	key, authority := []byte("0123456789abcdef0123456789abcdef"), tlstest.NewAuthority(t)
	encoded, digest := base64.StdEncoding.EncodeToString(key), md5.Sum(key)
	server := minio.Start(t, minio.Setup{Authority: &authority, Region: "eu-west-1", Env: []string{"MINIO_KMS_SECRET_KEY=master:" + encoded}})
	s := onMinIO(server)
	feedWith := func(t *testing.T, bucket string, pairs ...string) *feed {
		s.MakeBucket(bucket)
		f := newFeed(t, s, bucket, bothSizes)
		f.site(slices.Concat(s.login, pairs)...)
		return f
	}

	for algorithm, c := range map[string]struct{ key, want string }{"AES256": {"", "AES256"}, "SSE-KMS": {"master", "aws:kms"}, "SSE-C": {encoded, ""}} {
		t.Run(algorithm, func(t *testing.T) {
			f := feedWith(t, strings.ToLower(algorithm), "fs.s3a.encryption.algorithm", algorithm, "fs.s3a.encryption.key", c.key)
			sendBothSizes(f, authority)
			f.drain()
			size := 0
			for _, name := range s.Keys(f.bucket) {
				head := &s3.HeadObjectInput{Bucket: &f.bucket, Key: &name}
				if algorithm == "SSE-C" {
					if _, err := server.Client.HeadObject(t.Context(), head); err == nil {
						t.Errorf("%s can be read without the key", name)
					}
					head.SSECustomerAlgorithm, head.SSECustomerKey = new("AES256"), &encoded
					head.SSECustomerKeyMD5 = new(base64.StdEncoding.EncodeToString(digest[:]))
				}
				object, err := server.Client.HeadObject(t.Context(), head)
				rig.Must(t, err)
				expect.Equal(t, []string{string(object.ServerSideEncryption)}, c.want)
				size += int(*object.ContentLength)
			}
			expect.Equal(t, []int{size}, len(strings.Join(f.lines, "")))
		})
	}

	// The owner may write anywhere, so the refusal shows that the role signs. The second policy is the least that uploads need.
	t.Run("assumed role", func(t *testing.T) {
		role := func(bucket string) []string {
			return []string{
				"fs.s3a.aws.credentials.provider", "org.apache.hadoop.fs.s3a.auth.AssumedRoleCredentialProvider",
				"fs.s3a.assumed.role.arn", "arn:aws:iam::123456789012:role/writer",
				"fs.s3a.assumed.role.sts.endpoint", s.url, "fs.s3a.assumed.role.sts.endpoint.region", "eu-west-1", "fs.s3a.assumed.role.policy",
				`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":["s3:PutObject"],"Resource":["arn:aws:s3:::` + bucket + `/*"]}]}`,
			}
		}
		f := feedWith(t, "role", role("other")...)
		sendBothSizes(f, authority)
		f.awaitFailure("AccessDenied", minio.SecretKey)
		f.site(slices.Concat(s.login, role("role"))...)
		f.finish()
	})

	t.Run("gs", func(t *testing.T) {
		f := feedWith(t, "google")
		f.root, f.endpoint = "gs://%s", "fs.gs.endpoint"
		f.site("fs.gs.access.key", minio.AccessKey, "fs.gs.secret.key", minio.SecretKey)
		sendBothSizes(f, authority)
		f.finish()
	})
}

func TestAzuriteSettings(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	server := azurite.Start(t, &authority)
	s := onAzurite(server)

	t.Run("SAS", func(t *testing.T) {
		const host = azurite.Account + ".blob.core.windows.net"
		s.MakeBucket("sas")
		f, expired := newFeed(t, s, "sas", bothSizes), server.SAS("w", time.Now().Add(-time.Hour))
		f.root = "wasbs://%s@" + host
		f.site("fs.azure.sas.sas."+host, expired)
		sendBothSizes(f, authority)
		fields, _ := url.ParseQuery(expired)
		f.awaitFailure("403 Forbidden", fields.Get("sig"))
		f.site("fs.azure.sas.sas."+host, "?"+server.SAS("w", time.Now().Add(time.Hour)))
		f.finish()
	})

	t.Run("OAuth", func(t *testing.T) {
		s.MakeBucket("oauth")
		f := newFeed(t, s, "oauth", bothSizes)
		f.root = "abfss://%s@" + accountHost
		f.site("fs.azure.account.auth.type", "OAuth",
			"fs.azure.account.oauth.provider.type", "org.apache.hadoop.fs.azurebfs.oauth2.ClientCredsTokenProvider",
			"fs.azure.account.oauth2.client.endpoint", tokenService(t, authority)+"/tenant/oauth2/token",
			"fs.azure.account.oauth2.client.id", "app", "fs.azure.account.oauth2.client.secret", "the app's secret")
		sendBothSizes(f, authority)
		f.finish()
	})
}

// tokenService stands in for Entra ID. Azurite checks a token's issuer, audience and times, but not its signature.
func tokenService(t *testing.T, authority tlstest.Identity) string {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprintf(w, `{"token_endpoint":"https://%s/tenant/token","authorization_endpoint":"https://%[1]s/tenant/auth","issuer":"https://%[1]s/tenant/v2.0"}`, r.Host)
			return
		}
		audience, _, _ := strings.Cut(r.PostFormValue("scope"), "/.default")
		now, encode := time.Now().Unix(), base64.RawURLEncoding.EncodeToString
		claims := fmt.Appendf(nil, `{"iss":"https://sts.windows.net/tenant/","aud":%q,"iat":%d,"nbf":%[2]d,"exp":%d}`, audience, now-60, now+3600)
		fmt.Fprintf(w, `{"access_token":"%s.%s.AAAA","expires_in":3600}`, encode([]byte(`{"alg":"RS256","typ":"JWT"}`)), encode(claims))
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{authority.Issue("127.0.0.1").TLS()}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}
