package object

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/internal/testing/expect"
)

// aesKey is 32 zero bytes.
const aesKey = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="

// lines reads name=value pairs, which spaces divide.
func lines(text string) (pairs []string) {
	for line := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(line, "=")
		pairs = append(pairs, name, value)
	}
	return pairs
}

// TestAddresses sends nothing.
func TestAddresses(t *testing.T) {
	const hmac = " fs.gs.access.key=a fs.gs.secret.key=b"
	for _, c := range []struct{ root, text, want string }{
		{"s3a://lake", "", "<nil> us-east-1 false"},
		{"s3a://lake", "fs.s3a.endpoint=s3.amazonaws.com fs.s3a.endpoint.region=eu-north-1", "<nil> eu-north-1 false"},
		{"s3a://lake", "fs.s3a.endpoint=s3-us-gov-west-1.amazonaws.com", "https://s3-us-gov-west-1.amazonaws.com us-gov-west-1 false"},
		{"s3a://lake", "fs.s3a.endpoint=s3.cn-north-1.amazonaws.com.cn/", "https://s3.cn-north-1.amazonaws.com.cn cn-north-1 false"},
		{"s3a://lake", "fs.s3a.endpoint=bucket.vpce-1.s3.eu-west-1.vpce.amazonaws.com", "https://bucket.vpce-1.s3.eu-west-1.vpce.amazonaws.com eu-west-1 false"},
		{"s3a://lake", "fs.s3a.endpoint=a fs.s3a.bucket.lake.endpoint=b:9000 fs.s3a.connection.ssl.enabled=FALSE fs.s3a.path.style.access=true", "http://b:9000 us-east-1 true"},
		{"gs://lake", "fs.s3a.endpoint=s3.amazonaws.com fs.s3a.acl.default=x fs.gs.auth.type=COMPUTE_ENGINE" + hmac, "https://storage.googleapis.com auto true"},
		{"abfs://lake@acct.dfs.core.windows.net", "", "https://acct.blob.core.windows.net/lake"},
		{"abfs://lake@acct.dfs.core.windows.net", "fs.azure.always.use.https=false", "https://acct.blob.core.windows.net/lake"},
		{"abfss://lake@acct.dfs.core.chinacloudapi.cn", "fs.azure.always.use.https=false fs.azure.account.key=AAAA", "https://acct.blob.core.chinacloudapi.cn/lake"},
		{"wasb://lake@acct.blob.core.windows.net", "fs.azure.always.use.https=false fs.azure.account.key=AAAA", "http://acct.blob.core.windows.net/lake"},
		{"abfs://lake@acct.dfs.core.windows.net", "fs.azure.abfs.endpoint=127.0.0.1:10000", "https://127.0.0.1:10000/acct/lake"},
	} {
		var got string
		switch s := open(t, c.root, site(lines(c.text)...)).service.(type) {
		case *s3Service:
			got = fmt.Sprint(s.endpoint, " ", s.library.Region, " ", s.pathStyle)
		case *azureService:
			got = s.container.String()
		}
		if got != c.want {
			t.Errorf("%s with %s: got %s", c.root, c.text, got)
		}
	}
}

func TestSystemPropertiesWin(t *testing.T) {
	settings := site(lines("fs.s3a.endpoint=site hadoop.security.credential.provider.path=jceks://file/a")...)
	settings.System = flume.System{"fs.s3a.endpoint": "flag", "hadoop.security.credential.provider.path": ""}
	if s, _ := open(t, "s3a://lake", settings).service.(*s3Service); s.endpoint.Host != "flag" {
		t.Errorf("got %v", s.endpoint)
	}
}

func TestCustomerKeyNeedsHTTPSWhereverTheEndpointIsSet(t *testing.T) {
	for _, variable := range []string{"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, "http://127.0.0.1:1")
			_, err := Open("s3a://lake", site(lines("fs.s3a.encryption.algorithm=SSE-C fs.s3a.encryption.key="+aesKey)...))
			if !strings.Contains(fmt.Sprint(err), "must use HTTPS") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestSettingsErrors(t *testing.T) {
	const s3, gs = "s3a://lake", "gs://lake"
	const azureProvider = "fs.azure.account.oauth.provider.type=org.apache.hadoop.fs.azurebfs.oauth2."
	for _, c := range []struct{ root, text, want string }{
		{"s3a://", "", "names no bucket"},
		{"s3n://id:hunter2@lake", "", "takes no credentials"},
		{"s3a://%{host}", "", "escapes work only in the path"},
		{"abfss://lake", "", "write abfss://container@account.dfs.core.windows.net/"},
		{"wasb://Lake@acct.blob.core.windows.net", "", "write wasb://container@account.blob.core.windows.net/"},
		{"s3a://lake--use1-az4--x-s3", "", "directory bucket"},
		{s3, "fs.s3a.secret.key=hunter2", "fs.s3a.secret.key needs fs.s3a.access.key"},
		{s3, "fs.s3a.access.key=a fs.s3a.secret.key=${env.UNSET}", "fs.s3a.secret.key refers to a variable that is not set"},
		{s3, "fs.s3a.endpoint=https://ann:hunter2@host", "fs.s3a.endpoint is not of the form"},
		{s3, "fs.s3a.endpoint=host fs.s3a.endpoint.fips=true", "fs.s3a.endpoint.fips chooses an endpoint"},
		{s3, "fs.s3a.endpoint.region=eu/west fs.s3a.path.style.access=yes", `neither true nor false; fs.s3a.endpoint.region is "eu/west"`},
		{s3, "fs.s3a.proxy.port=80", "fs.s3a.proxy.port needs fs.s3a.proxy.host"},
		{s3, "fs.s3a.proxy.host=p fs.s3a.proxy.password=hunter2", "needs fs.s3a.proxy.username"},
		{s3, "fs.s3a.proxy.domain=d", "fs.s3a.proxy.domain is not supported"},
		{s3, "fs.s3a.bucket.lake.encryption.algorithm=CSE-KMS", "fs.s3a.bucket.lake.encryption.algorithm is not supported"},
		{s3, "fs.s3a.encryption.algorithm=hunter2", "is not one of AES256"},
		{s3, "fs.s3a.encryption.key=hunter2", "fs.s3a.encryption.key needs fs.s3a.encryption.algorithm"},
		{s3, "fs.s3a.encryption.algorithm=AES256 fs.s3a.encryption.context=a=b", "fs.s3a.encryption.context needs"},
		{s3, "fs.s3a.encryption.algorithm=SSE-KMS fs.s3a.encryption.key=" + aesKey, "is not the id, alias or ARN"},
		{s3, "fs.s3a.encryption.algorithm=SSE-C", "needs fs.s3a.encryption.key"},
		{s3, "fs.s3a.encryption.algorithm=SSE-C fs.s3a.encryption.key=hunter2", "is not a key of 256 bits"},
		{s3, "fs.s3a.endpoint=http://host fs.s3a.encryption.algorithm=SSE-C fs.s3a.encryption.key=" + aesKey, "must use HTTPS"},
		{s3, "fs.s3a.acl.default=Secret", `fs.s3a.acl.default is "Secret"`},
		{s3, "fs.s3a.signing-algorithm=S3SignerType", "fs.s3a.signing-algorithm is not supported"},
		{s3, "fs.s3a.custom.signers=a:b", "fs.s3a.custom.signers is not supported"},
		{s3, "fs.s3a.delegation.token.binding=a", "fs.s3a.delegation.token.binding is not supported"},
		{s3, "fs.s3a.security.credential.provider.path=jceks://a", "credential stores are not read"},
		{s3, "fs.s3a.multipart.uploads.enabled=false", "goes up in parts"},
		{s3, "javax.net.ssl.trustStore=/none", "cannot read the authorities"},
		{s3, providerList + "=com.example.SimpleAWSCredentialsProvider", "names com.example.SimpleAWSCredentialsProvider, which is not supported"},
		{s3, providerList + "=" + hadoop + "SimpleAWSCredentialsProvider", "none of the providers"},
		{s3, providerList + "=" + hadoop + "auth.AssumedRoleCredentialProvider", "needs fs.s3a.assumed.role.arn"},
		{s3, "fs.s3a.assumed.role.arn=a fs.s3a.assumed.role.credentials.provider=" + hadoop + "auth.AssumedRoleCredentialProvider", "not supported there"},
		{s3, "fs.s3a.assumed.role.arn=a fs.s3a.assumed.role.session.duration=60", "not a time from 15m to 12h"},
		{s3, "fs.s3a.server-side-encryption.algorithm=AES256", "fs.s3a.server-side-encryption.algorithm is not supported"},
		{s3, "fs.s3a.assumed.role.arn=a fs.s3a.assumed.role.policy={", "is not JSON"},
		{"s3://lake", "fs.s3.cse.enabled=true", "fs.s3.cse.enabled is not supported"},
		{gs, "", "takes HMAC keys"},
		{gs, "fs.gs.auth.service.account.json.keyfile=/a", "fs.gs.auth.service.account.json.keyfile is not supported"},
		{gs, "fs.gs.access.key=a fs.gs.secret.key=b fs.gs.encryption.key=hunter2", "fs.gs.encryption.key is not supported"},
		{gs, "fs.s3a.access.key=a fs.s3a.secret.key=b fs.s3a.endpoint=s3.amazonaws.com", "fs.s3a.endpoint is Amazon's"},
		{azureRoot, "hadoop.security.credential.provider.path=jceks://a", "credential stores are not read"},
		{azureRoot, "fs.azure.account.auth.type=Custom", "only SharedKey, SAS and OAuth"},
		{azureRoot, "fs.azure.account.auth.type=SharedKey", "needs fs.azure.account.key"},
		{azureRoot, "fs.azure.account.auth.type=SAS", "needs fs.azure.sas.fixed.token"},
		{azureRoot, "fs.azure.account.key=hunter2", "is not a key in base64"},
		{azureRoot, "fs.azure.account.key=AAAA fs.azure.account.keyprovider=a.ShellDecryptionKeyProvider", "fs.azure.account.keyprovider is not supported"},
		{azureRoot, "fs.azure.sas.fixed.token=hunter2", "is not a SAS token"},
		{azureRoot, "fs.azure.sas.token.provider.type=a.B", "fs.azure.sas.token.provider.type is not supported"},
		{azureRoot, "fs.azure.secure.mode=true", "fs.azure.secure.mode is not supported"},
		{azureRoot, "fs.azure.abfs.endpoint=http://host", "must use HTTPS"},
		{azureRoot, azureProvider + "UserPasswordTokenProvider", "UserPasswordTokenProvider, which is not supported"},
		{azureRoot, azureProvider + "ClientCredsTokenProvider", "needs fs.azure.account.oauth2.client.secret"},
		{azureRoot, azureProvider + "MsiTokenProvider fs.azure.account.oauth2.msi.endpoint=http://host", "msi.endpoint is not supported"},
		{azureRoot, "fs.azure.encryption.encoded.client-provided-key-sha=a fs.azure.encryption.encoded.client-provided-key=" + aesKey, "is not the SHA-256"},
	} {
		settings := site()
		settings.System = flume.System{}
		for pair := range slices.Chunk(lines(c.text), 2) {
			settings.System[pair[0]] = pair[1]
		}
		_, err := Open(c.root, settings)
		if got := fmt.Sprint(err); !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") || strings.Contains(got, aesKey) {
			t.Errorf("%s with %s: got %s; want %s", c.root, c.text, got, c.want)
		}
	}
}

// asked returns the headers of a request that settings can add, in short.
func asked(r *http.Request) string {
	var found []string
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		for _, part := range []string{"Encryption", "Acl", "Class", "Payer", "Checksum", "Trailer", "Encoding"} {
			if strings.Contains(name, part) {
				found = append(found, name[strings.LastIndexByte(name, '-')+1:]+"="+r.Header.Get(name))
				break
			}
		}
	}
	return strings.Join(found, " ")
}

// TestHeaders also finds what Google's store would refuse: the library's checksums, and a signed Accept-Encoding.
func TestHeaders(t *testing.T) {
	const customer = "Algorithm=AES256 Key=" + aesKey + " Md5=cLyPS3KoaSFGi/joRB3OUQ=="
	const azureCustomer = "Algorithm=AES256 Key=" + aesKey + " Sha256=Zmh6rfhivXdsj8GLjp+OIAiXFIVu4jOzkCpZHQ1fKSU="
	f, authority := newSecureFake(t)
	large := writing(noise(testPart + 1))
	for _, c := range []struct{ root, text, creation, content, listing string }{
		{"gs://lake", "", "", "", ""},
		{"s3n://lake", "fs.s3n.server-side-encryption-algorithm=AES256", "Encryption=AES256", "", ""},
		{"s3a://lake", "fs.s3a.encryption.algorithm=DSSE-KMS fs.s3a.encryption.context=a=b", `Encryption=aws:kms:dsse Context=eyJhIjoiYiJ9`, "", ""},
		{"s3a://lake", "fs.s3a.encryption.algorithm=AES256 fs.s3a.bucket.lake.server-side-encryption-algorithm=SSE-KMS fs.s3a.server-side-encryption.key=alias/a",
			"Encryption=aws:kms Id=alias/a", "", ""},
		{"s3a://lake", "fs.s3a.encryption.algorithm=SSE-C fs.s3a.encryption.key=" + aesKey, customer, customer, ""},
		{"s3a://lake", "fs.s3a.acl.default=BucketOwnerFullControl fs.s3a.create.storage.class=standard_ia fs.s3a.requester.pays.enabled=true",
			"Acl=bucket-owner-full-control Payer=requester Class=STANDARD_IA", "Payer=requester", "Payer=requester"},
		{azureRoot, "fs.azure.encryption.encoded.client-provided-key=" + aesKey, azureCustomer, azureCustomer, ""},
	} {
		b := open(t, c.root, trusting(authority, s3Site(f, lines(c.text+" fs.azure.abfs.endpoint="+f.URL+" fs.azure.account.key="+accountKey)...)))
		expect.NoError(t, putSmall(t, b, "/a"), b.Put(t.Context(), "/a", 0, large))
		_, err := b.Recover(t.Context(), "/a")
		expect.NoError(t, err)
		for _, r := range f.seen() {
			want := c.content
			switch query := r.URL.Query(); {
			case r.Method == http.MethodGet:
				want = c.listing
			case query.Has("uploads") || r.Method == http.MethodPut && !isPart(r):
				want = c.creation
			}
			if got := asked(r); got != want {
				t.Errorf("%s: %s %s has %s; want %s", c.text, r.Method, r.URL, got, want)
			}
		}
	}
}

// FuzzOpen sends nothing. Whatever a root or a setting holds, Open must answer, and a root that it takes must make a URL.
func FuzzOpen(f *testing.F) {
	f.Add("s3a://lake", "fs.s3a.endpoint", "host:9000")
	f.Add("s3a://lake", "fs.s3a.proxy.host", "[::1]")
	f.Add(azureRoot, "fs.azure.sas.fixed.token", "?sig=a")
	f.Add("gs://lake", "fs.gs.access.key", "a")
	f.Fuzz(func(t *testing.T, root, name, value string) {
		if _, err := Open(root, site(name, value)); err == nil {
			if _, err := url.Parse(root); err != nil {
				t.Error(err)
			}
		}
	})
}
