package object

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
)

// s3Settings is how to reach a bucket by S3's protocol.
type s3Settings struct {
	bucket string
	// library is what the library found in the environment and the user's profile, with the region and credentials to use.
	library aws.Config
	// endpoint is nil for the library's choice.
	endpoint        *url.URL
	pathStyle, fips bool
	headers         s3Headers
	transport       *transport
}

// s3Properties is the settings of one bucket, named without their prefix.
type s3Properties struct {
	*properties
	at address
	// family is fs.s3a. or fs.gs.
	family string
}

// own looks for the bucket's form of each name before the general one.
func (p s3Properties) own(names ...string) setting {
	var full []string
	for _, name := range names {
		full = append(full, p.family+"bucket."+p.at.bucket+"."+name, p.family+"bucket."+p.at.bucket+"."+p.family+name)
	}
	for _, name := range names {
		full = append(full, p.family+name)
	}
	if found := p.get(full...); found.isSet() {
		return found
	}
	return setting{name: p.family + names[0]}
}

// ownOrOld falls back on a setting of the file system that once had the scheme s3 or s3n.
func (p s3Properties) ownOrOld(own setting, old string) setting {
	if s := p.get("fs." + p.at.scheme + "." + old); !own.isSet() && s.isSet() && p.at.scheme != "s3a" {
		return s
	}
	return own
}

func readS3(at address, all *properties) s3Settings {
	p := s3Properties{all, at, "fs.s3a."}
	if at.cloud == google {
		p = googleProperties(p)
	}
	p.refuseUnbuilt()
	s := s3Settings{
		bucket: at.bucket, library: p.library(), endpoint: p.endpoint(p.own("endpoint"), p.flag(p.own("connection.ssl.enabled"), true)),
		pathStyle: p.flag(p.own("path.style.access"), at.cloud == google), fips: p.flag(p.own("endpoint.fips"), false),
	}
	region := p.region(p.own("endpoint.region"))
	switch {
	case at.cloud == google:
		s.endpoint, s.library.Region = googleEndpoint(p, s.endpoint), "auto"
	case s.endpoint != nil && s.endpoint.Host == "s3.amazonaws.com": // It serves only the buckets of one region.
		s.endpoint = nil
	}
	if s.fips && s.endpoint != nil {
		p.problemf("%s chooses an endpoint, so it cannot be used with another", p.own("endpoint.fips").name)
	}
	s.library.Region = cmp.Or(region, regionOf(s.endpoint), s.library.Region, "us-east-1")
	s.headers = p.headers(!strings.HasPrefix(strings.ToLower(s.address()), "http:"))
	s.transport = newTransport(all, p.proxy(), bundleOf(s.library))
	s.library.HTTPClient, s.library.Retryer = s.transport, newRetryer
	s.library.Credentials = p.credentials(s.library, s.transport)
	return s
}

// address returns the endpoint that requests will go to, wherever it is set, or "" for Amazon's own.
func (s s3Settings) address() string {
	if s.endpoint != nil {
		return s.endpoint.String()
	}
	return aws.ToString(s3.NewFromConfig(s.library).Options().BaseEndpoint)
}

// loadLibrary reads the library's own settings. Without these options it could ask a metadata service, and would print to stderr.
func loadLibrary(ctx context.Context, options ...func(*config.LoadOptions) error) (aws.Config, error) {
	return config.LoadDefaultConfig(ctx, append(options, config.WithDefaultsMode(aws.DefaultsModeLegacy), config.WithLogger(logging.Nop{}))...)
}

// library leaves the credentials for later, since even choosing their source can take a DNS query.
func (p s3Properties) library() aws.Config {
	library, err := loadLibrary(context.Background(), config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	if err != nil {
		p.problemf("cannot use the AWS settings of the environment or the profile: %v", err)
	}
	return library
}

func bundleOf(library aws.Config) (path string) {
	for _, source := range library.ConfigSources {
		switch source := source.(type) {
		case config.EnvConfig:
			path = cmp.Or(path, source.CustomCABundle)
		case config.SharedConfig:
			path = cmp.Or(path, source.CustomCABundle)
		}
	}
	return path
}

func (p s3Properties) region(s setting) string {
	if s.isSet() && !isRegion(s.value) {
		p.problemf("%s is %q, which is not the name of a region", s.name, s.value)
	}
	if s.is("sdk", "ec2") { // Hadoop's words for "find out".
		return ""
	}
	return s.value
}

func isRegion(text string) bool {
	return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9-]{0,62}$`).MatchString(text)
}

// regionOf finds the region in the name of one of Amazon's endpoints.
func regionOf(endpoint *url.URL) string {
	if endpoint == nil {
		return ""
	}
	parts := regexp.MustCompile(`[.-]([a-z]{2}(?:-[a-z]+){1,2}-\d+)\.(?:vpce\.)?amazonaws\.com(?:\.cn)?$`).FindStringSubmatch(endpoint.Hostname())
	if parts == nil {
		return ""
	}
	return parts[1]
}

func (p s3Properties) proxy() *url.URL {
	host, port, user, password := p.own("proxy.host"), p.own("proxy.port"), p.own("proxy.username"), p.secret(p.own("proxy.password"))
	if p.family == googleFamily && !host.isSet() {
		host = p.own("proxy.address")
	}
	if port.isSet() {
		host.value = net.JoinHostPort(strings.Trim(p.require(host, port), "[]"), port.value)
		host.name += " with " + port.name
	}
	proxy := p.endpoint(host, p.flag(p.own("proxy.ssl.enabled"), false))
	if proxy != nil && (user.isSet() || password.isSet()) {
		proxy.User = url.UserPassword(p.require(user, password), p.require(password, user))
	}
	return proxy
}

func (p s3Properties) refuseUnbuilt() {
	const signers, ntlm, accessPoints = "requests are signed with Signature Version 4", "a proxy gets basic authentication only", "name the access point's alias as the bucket"
	for _, unbuilt := range []struct{ name, why string }{
		{"security.credential.provider.path", noCredentialStores},
		{"delegation.token.binding", "there are no delegation tokens"},
		{"access.grants.enabled", "S3 Access Grants are not used"},
		{"custom.signers", signers}, {"http.signer.enabled", signers},
		{"proxy.domain", ntlm}, {"proxy.workstation", ntlm},
		{"accesspoint.arn", accessPoints}, {"accesspoint.required", accessPoints},
	} {
		p.refuse(p.own(unbuilt.name), unbuilt.why)
	}
	for _, name := range []string{"signing-algorithm", "s3.signing-algorithm", "sts.signing-algorithm"} {
		if signer := p.own(name); !signer.is("AWSS3V4SignerType", "AWS4SignerType") {
			p.refuse(signer, signers)
		}
	}
	if factory := p.own("s3.client.factory.impl"); className(factory.value) != "DefaultS3ClientFactory" {
		p.refuse(factory, "no Java class is loaded")
	}
	if parts := p.own("multipart.uploads.enabled"); parts.is("false") {
		p.problemf("%s = false is not supported: a large object goes up in parts", parts.name)
	}
	if strings.HasSuffix(p.at.bucket, "--x-s3") {
		p.problemf("%s is a directory bucket, and those are not supported", p.at.bucket)
	}
	if p.at.scheme == "s3" { // On Amazon EMR that scheme has settings of its own.
		for _, name := range []string{"cse.enabled", "enableServerSideEncryption", "customAWSCredentialsProvider", "canned.acl"} {
			p.refuse(p.get("fs.s3."+name), "use the fs.s3a settings")
		}
	}
}
