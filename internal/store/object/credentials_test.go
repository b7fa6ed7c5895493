package object

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"flume-agent/internal/net/tlsconf/tlstest"
	"flume-agent/internal/testing/expect"
)

const (
	providerList = "fs.s3a.aws.credentials.provider"
	hadoop       = "org.apache.hadoop.fs.s3a."
	roleARN      = "arn:aws:iam::123456789012:role/writer"
)

// signer returns the key's id and the token of an S3 request.
func signer(r *http.Request) string {
	id := regexp.MustCompile(`Credential=([^/]*)|$`).FindStringSubmatch(r.Header.Get("Authorization"))[1]
	return strings.TrimSpace(id + " " + r.Header.Get("X-Amz-Security-Token"))
}

func lastSigner(f *fake) string {
	seen := f.seen()
	return signer(seen[len(seen)-1])
}

func TestWhoseKeysSign(t *testing.T) {
	f := newFake(t, httptest.NewServer)
	t.Setenv("AWS_ACCESS_KEY_ID", "environment")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", tlstest.File(t, []byte("[default]\naws_access_key_id = profile\naws_secret_access_key = secret\n")))
	keys := func(prefix, id string, more ...string) []string {
		return append([]string{prefix + "access.key", id, prefix + "secret.key", "secret"}, more...)
	}
	for _, c := range []struct {
		root, want string
		pairs      []string
	}{
		{"s3a://lake", "environment", nil},
		{"s3a://lake", "site token", keys("fs.s3a.", "site", "fs.s3a.session.token", "token")},
		{"s3a://my.lake", "own", keys("fs.s3a.", "site", keys("fs.s3a.bucket.my.lake.", "own")...)},
		{"s3a://lake", "site", keys("fs.s3a.", "site", keys("fs.s3a.bucket.other.", "other")...)},
		{"s3n://lake", "old", []string{"fs.s3n.awsAccessKeyId", "old", "fs.s3n.awsSecretAccessKey", "secret"}},
		{"s3://lake", "site", keys("fs.s3a.", "site")},
		{"s3a://lake", "java", []string{"aws.accessKeyId", "java", "aws.secretKey", "secret"}},
		{"s3a://lake", "environment", keys("fs.s3a.", "site", providerList, "com.amazonaws.auth.EnvironmentVariableCredentialsProvider")},
		{"s3a://lake", "environment", []string{providerList, hadoop + "TemporaryAWSCredentialsProvider,\n  " + hadoop + "SimpleAWSCredentialsProvider,\n" +
			"software.amazon.awssdk.auth.credentials.EnvironmentVariableCredentialsProvider," + hadoop + "auth.IAMInstanceCredentialsProvider"}},
		{"s3a://lake", "profile", []string{providerList, "com.amazonaws.auth.profile.ProfileCredentialsProvider"}},
		{"s3a://lake", "environment", keys("fs.s3a.", "site", providerList, "com.amazonaws.auth.DefaultAWSCredentialsProviderChain")},
		{"s3a://lake", "", keys("fs.s3a.", "site", providerList, hadoop+"AnonymousAWSCredentialsProvider")},
		{"s3a://lake", "site", keys("fs.s3a.", "site", providerList, hadoop+"SimpleAWSCredentialsProvider,"+hadoop+"AnonymousAWSCredentialsProvider")},
		{"gs://lake", "google", keys("fs.s3a.", "site", keys("fs.gs.", "google", "fs.gs.endpoint", f.URL)...)},
		{"gs://lake", "site", keys("fs.s3a.", "site")},
		{"gs://lake", "environment", []string{"fs.gs.storage.root.url", f.URL}},
	} {
		expect.NoError(t, putSmall(t, open(t, c.root, site(append(c.pairs, "fs.s3a.endpoint", f.URL)...)), "/a"))
		if got := lastSigner(f); got != c.want {
			t.Errorf("%s with %q: signed by %q, want %q", c.root, c.pairs, got, c.want)
		}
	}
}

func TestNoCredentialsAnywhere(t *testing.T) {
	f, authority := newSecureFake(t)
	for _, c := range []struct {
		root, want string
		settings   Settings
	}{
		{"s3a://lake", "none are set", site("fs.s3a.endpoint", f.URL)},
		{"s3a://lake", "none are set", s3Site(f, providerList, "com.amazonaws.auth.InstanceProfileCredentialsProvider")},
		{azureRoot, "none are set", azureSite(f)},
	} {
		err := putSmall(t, open(t, c.root, trusting(authority, c.settings)), "/a")
		if !errors.Is(err, fs.ErrPermission) || !strings.HasPrefix(err.Error(), "cannot get credentials: "+c.want) || f.seen() != nil {
			t.Errorf("%s: got %v", c.root, err)
		}
	}
}

func TestCredentialProcessIsNotQuoted(t *testing.T) {
	t.Setenv("AWS_CONFIG_FILE", tlstest.File(t, []byte("[default]\ncredential_process = echo hunter2\n")))
	err := putSmall(t, open(t, "s3a://lake", site("fs.s3a.endpoint", newFake(t, httptest.NewServer).URL)), "/a")
	if fmt.Sprint(err) != "cannot get credentials: the profile's credential_process failed" {
		t.Errorf("got %v", err)
	}
}

func TestRefusedCredentialsAreReadAgain(t *testing.T) {
	f := newFake(t, httptest.NewServer)
	f.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		return signer(r) != "new" && r.URL.Query().Get("sig") != "new" && refuse(w, http.StatusForbidden, "Expired", "")
	})
	profile := tlstest.File(t, nil)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", profile)
	for name, c := range map[string]struct {
		root     string
		settings func(secret string) Settings
	}{
		"site": {"s3a://lake", func(id string) Settings { return s3Site(f, "fs.s3a.access.key", id) }},
		"SAS":  {azureRoot, func(sig string) Settings { return azureSite(f, "fs.azure.sas.fixed.token", "sig="+sig) }},
		"profile": {"s3a://lake", func(id string) Settings {
			expect.NoError(t, os.WriteFile(profile, []byte("[default]\naws_secret_access_key = s\naws_access_key_id = "+id), 0o600))
			return site("fs.s3a.endpoint", f.URL)
		}},
	} {
		current := c.settings("old")
		b := open(t, c.root, Settings{Site: func() (map[string]string, error) { return current.Site() }})
		for range 2 {
			if err := putSmall(t, b, "/a"); !errors.Is(err, fs.ErrPermission) {
				t.Errorf("%s: got %v", name, err)
			}
			current.Site = func() (map[string]string, error) { return nil, errors.New("half written") }
		}
		current = c.settings("new")
		if err := putSmall(t, b, "/a"); err != nil {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestNewSettingsDoNotMoveObjects(t *testing.T) {
	first, second := newFake(t, httptest.NewServer), newFake(t, httptest.NewServer)
	first.intercept(func(w http.ResponseWriter, _ *http.Request) bool { return refuse(w, http.StatusForbidden, "No", "") })
	current := s3Site(first, "fs.s3a.encryption.algorithm", "AES256")
	b := open(t, "s3a://lake", Settings{Site: func() (map[string]string, error) { return current.Site() }})
	for _, current = range []Settings{current, s3Site(second, "fs.s3a.encryption.algorithm", "AES256"), s3Site(first)} {
		if err := putSmall(t, b, "/a"); err == nil || asked(first.seen()[0]) != "Encryption=AES256" {
			t.Errorf("got %v, or an object in the clear", err)
		}
	}
}

// grantRoles has a fake answer as STS does too, and returns the calls.
func grantRoles(f *fake, life time.Duration) <-chan *http.Request {
	calls, granted := make(chan *http.Request, 100), 0
	f.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		action := r.PostFormValue("Action")
		if r.URL.Path != "/" {
			return false
		}
		calls <- r
		granted++
		if r.PostFormValue("RoleArn") != roleARN {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, "<ErrorResponse><Error><Code>AccessDenied</Code><Message>Not that role.</Message></Error></ErrorResponse>")
			return true
		}
		fmt.Fprintf(w, "<%sResponse><%[1]sResult><Credentials><AccessKeyId>role%d</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>token</SessionToken>"+
			"<Expiration>%s</Expiration></Credentials></%[1]sResult></%[1]sResponse>", action, granted, time.Now().Add(life).UTC().Format(time.RFC3339))
		return true
	})
	return calls
}

func TestAssumedRole(t *testing.T) {
	f := newFake(t, httptest.NewServer)
	role := func(more ...string) *Bucket {
		return open(t, "s3a://lake", s3Site(f, append([]string{"fs.s3a.assumed.role.arn", roleARN, "fs.s3a.assumed.role.sts.endpoint", f.URL}, more...)...))
	}
	calls := grantRoles(f, time.Hour)
	b := role(providerList, hadoop+"auth.AssumedRoleCredentialProvider", "fs.s3a.assumed.role.session.duration", "1h", "fs.s3a.assumed.role.policy", "{}",
		"fs.s3a.assumed.role.external.id", "outside", "fs.s3a.assumed.role.session.name", "edge", "fs.s3a.assumed.role.sts.endpoint.region", "eu-west-1")
	expect.NoError(t, putSmall(t, b, "/a"), putSmall(t, b, "/b"))
	call := <-calls
	expect.Equal(t, []string{lastSigner(f), signer(call), call.PostForm.Encode()}, "role1 token", keyID,
		"Action=AssumeRole&DurationSeconds=3600&ExternalId=outside&Policy=%7B%7D&RoleArn="+url.QueryEscape(roleARN)+"&RoleSessionName=edge&Version=2011-06-15")
	if !strings.Contains(call.Header.Get("Authorization"), "/eu-west-1/sts/") {
		t.Errorf("got %s", call.Header.Get("Authorization"))
	}

	grantRoles(f, time.Minute)
	b = role()
	expect.NoError(t, putSmall(t, b, "/a"), putSmall(t, b, "/b"))
	if got := lastSigner(f); got != "role2 token" {
		t.Errorf("a role that is about to expire: signed by %s", got)
	}

	err := putSmall(t, role("fs.s3a.assumed.role.arn", roleARN+"2"), "/a")
	if fmt.Sprint(err) != "cannot get credentials: the token service answers 403 Forbidden, AccessDenied: Not that role." {
		t.Errorf("got %v", err)
	}
}

func TestOutageOfTheTokenServiceIsNoRefusal(t *testing.T) {
	t.Parallel()
	f, authority := newSecureFake(t)
	f.Close()
	for root, settings := range map[string]Settings{
		"s3a://lake": s3Site(f, "fs.s3a.assumed.role.arn", roleARN, "fs.s3a.assumed.role.sts.endpoint", f.URL),
		azureRoot: azureSite(f, "fs.azure.account.oauth2.client.endpoint", f.URL+"/tenant/oauth2/token",
			"fs.azure.account.oauth2.client.id", "app", "fs.azure.account.oauth2.client.secret", "hunter2"),
	} {
		err := putSmall(t, open(t, root, trusting(authority, settings)), "/a")
		if !strings.HasPrefix(fmt.Sprint(err), noCredentials) || !strings.Contains(err.Error(), f.Listener.Addr().String()) || errors.Is(err, fs.ErrPermission) {
			t.Errorf("%s: got %v", root, err)
		}
	}
}

func TestWebIdentity(t *testing.T) {
	f, authority := newSecureFake(t)
	t.Setenv("AWS_ENDPOINT_URL", f.URL)
	t.Setenv("AWS_ROLE_ARN", roleARN)
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", tlstest.File(t, []byte("pod")))
	for _, list := range []string{"", "com.amazonaws.auth.WebIdentityTokenCredentialsProvider"} {
		calls := grantRoles(f, time.Hour)
		expect.NoError(t, putSmall(t, open(t, "s3a://lake", trusting(authority, site(providerList, list))), "/a"))
		expect.Equal(t, []string{lastSigner(f), (<-calls).PostFormValue("WebIdentityToken")}, "role1 token", "pod")
	}
}

func TestAzureCredentials(t *testing.T) {
	const oauth, providers = "fs.azure.account.oauth2.", "org.apache.hadoop.fs.azurebfs.oauth2."
	f, authority := newSecureFake(t)
	f.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		switch proof := r.PostFormValue("client_secret") + r.PostFormValue("client_assertion"); {
		case !strings.HasPrefix(r.URL.Path, "/tenant/"):
			return false
		case r.Method == http.MethodGet:
			fmt.Fprintf(w, `{"token_endpoint":"%s/tenant/token","authorization_endpoint":"%[1]s/tenant/authorize","issuer":"%[1]s/tenant/v2.0"}`, f.URL)
		case proof == "mistaken":
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error":"invalid_client","error_description":"The secret mistaken is wrong.\r\nTrace ID: 1"}`)
		default:
			fmt.Fprintf(w, `{"access_token":"%s-%s","expires_in":3600}`, r.PostFormValue("client_id"), proof)
		}
		return true
	})
	principal := func(secret string, more ...string) []string {
		return append([]string{"fs.azure.account.auth.type", "OAuth", "fs.azure.account.oauth.provider.type", providers + "ClientCredsTokenProvider",
			oauth + "client.endpoint", f.URL + "/tenant/oauth2/token", oauth + "client.id", "app", oauth + "client.secret", secret}, more...)
	}
	const wasb, key = "wasbs://lake@acct.blob.core.windows.net", "fs.azure.account.key.acct.blob.core.windows.net"
	for _, c := range []struct {
		root, want string
		pairs      []string
	}{
		{azureRoot, "SharedKey acct:", []string{"fs.azure.account.key.acct.dfs.core.windows.net", accountKey}},
		{azureRoot, "SharedKey acct:", []string{key, accountKey}},
		{azureRoot, "Bearer app-secret", principal("secret", key, accountKey)},
		{azureRoot, "Bearer app-own", principal("secret", oauth+"client.secret.acct.dfs.core.windows.net", "own")},
		{azureRoot, "a+b", principal("secret", "fs.azure.account.auth.type.acct.dfs.core.windows.net", "SAS", "fs.azure.sas.fixed.token", "?sv=1&sig=a+b")},
		{azureRoot, "Bearer app-pod", principal("", "fs.azure.account.oauth.provider.type", providers+"WorkloadIdentityTokenProvider",
			oauth+"msi.authority", f.URL, oauth+"msi.tenant", "tenant", oauth+"token.file", tlstest.File(t, []byte("pod")))},
		{azureRoot, "cannot get credentials: the token service answers 401 Unauthorized, invalid_client: The secret [secret] is wrong.", principal("mistaken")},
		{wasb, "SharedKey acct:", principal("secret", key, accountKey)},
		{wasb, "a+b", []string{key, accountKey, "fs.azure.sas.lake.acct.blob.core.windows.net", "sv=1&sig=a%2Bb"}},
	} {
		err := putSmall(t, open(t, c.root, trusting(authority, azureSite(f, c.pairs...))), "/a")
		got, seen := fmt.Sprint(err), f.seen()
		if err == nil {
			got = seen[len(seen)-1].Header.Get("Authorization") + seen[len(seen)-1].URL.Query().Get("sig")
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s with %q: got %s, want %s", c.root, c.pairs, got, c.want)
		}
	}
}
