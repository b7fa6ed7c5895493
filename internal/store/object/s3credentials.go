package object

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io/fs"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// providers makes the sources of credentials that Java's classes stand for. A source that is not set up is nil.
type providers struct {
	s3Properties
	library   aws.Config
	transport *transport
}

// credentials returns those that the settings choose. They are fetched when first needed, and again before they expire.
func (p s3Properties) credentials(library aws.Config, t *transport) aws.CredentialsProvider {
	const early = 2 * time.Minute
	all, list := providers{p, library, t}, p.own("aws.credentials.provider")
	if listed := classesIn(list); len(listed) == 1 && isAnonymous(listed[0]) {
		return aws.AnonymousCredentials{}
	}
	var sources firstOf
	if arn := p.own("assumed.role.arn"); arn.isSet() && !list.isSet() {
		sources = firstOf{all.role(arn)}
	} else {
		sources = all.listed(list, true)
	}
	return aws.NewCredentialsCache(sources, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = early })
}

func classesIn(list setting) []string {
	return strings.Fields(strings.ReplaceAll(list.value, ",", " "))
}

func isAnonymous(class string) bool {
	return className(class) == "AnonymousAWSCredentialsProvider" || className(class) == "AnonymousCredentialsProvider"
}

// listed reads a list of classes. Without one, the keys come before the library's own chain.
func (p providers) listed(list setting, mayAssume bool) (sources firstOf) {
	problems := len(p.problems)
	switch {
	case list.isSet():
		for _, class := range classesIn(list) {
			sources = append(sources, p.named(class, list, mayAssume)...)
		}
	case p.at.cloud == google:
		sources = firstOf{p.keys(), environmentKeys()}
	default:
		sources = firstOf{p.keys(), p.systemKeys(), p.chain()}
	}
	sources = slices.DeleteFunc(sources, func(source aws.CredentialsProvider) bool { return source == nil })
	switch {
	case len(sources) > 0 || len(p.problems) > problems:
	case list.isSet():
		p.problemf("none of the providers in %s has credentials; the usual ones are %s and %s", list.name, p.own("access.key").name, p.own("secret.key").name)
	default:
		p.problemf("the store takes HMAC keys, so set fs.gs.access.key and fs.gs.secret.key")
	}
	return sources
}

func (p providers) named(class string, list setting, mayAssume bool) firstOf {
	switch className(class) {
	case "SimpleAWSCredentialsProvider", "TemporaryAWSCredentialsProvider", "BasicAWSCredentialsProvider":
		return firstOf{p.keys()}
	case "EnvironmentVariableCredentialsProvider":
		return firstOf{environmentKeys()}
	case "SystemPropertiesCredentialsProvider", "SystemPropertyCredentialsProvider":
		return firstOf{p.systemKeys()}
	case "ProfileCredentialsProvider", "ProfileAWSCredentialsProvider":
		return firstOf{p.chain(config.WithSharedConfigProfile(cmp.Or(os.Getenv("AWS_PROFILE"), "default")))}
	case "WebIdentityTokenCredentialsProvider", "WebIdentityTokenFileCredentialsProvider":
		return firstOf{p.webIdentity()}
	case "ContainerCredentialsProvider":
		return firstOf{p.container()}
	case "InstanceProfileCredentialsProvider", "SharedInstanceProfileCredentialsProvider":
		return firstOf{ec2rolecreds.New()}
	case "IAMInstanceCredentialsProvider", "EC2ContainerCredentialsProviderWrapper":
		return firstOf{cmp.Or[aws.CredentialsProvider](p.container(), ec2rolecreds.New())}
	case "DefaultAWSCredentialsProviderChain", "DefaultCredentialsProvider":
		return firstOf{p.systemKeys(), p.chain()}
	case "AssumedRoleCredentialProvider":
		if mayAssume {
			return firstOf{p.role(list)}
		}
	}
	if !isAnonymous(class) { // Among others, it is for reading public buckets.
		p.problemf("%s names %s, which is not supported there", list.name, class)
	}
	return nil
}

func (p providers) keys() aws.CredentialsProvider {
	return p.static(p.ownOrOld(p.own("access.key"), "awsAccessKeyId"), p.ownOrOld(p.own("secret.key"), "awsSecretAccessKey"), p.own("session.token"))
}

// systemKeys is the system properties of Java's own library.
func (p providers) systemKeys() aws.CredentialsProvider {
	return p.static(p.get("aws.accessKeyId"), p.get("aws.secretKey", "aws.secretAccessKey"), p.get("aws.sessionToken"))
}

func (p providers) static(id, secret, token setting) aws.CredentialsProvider {
	for _, given := range []setting{id, p.secret(secret), p.secret(token)} {
		if given.isSet() {
			return credentials.NewStaticCredentialsProvider(p.require(id, given), p.require(secret, given), token.value)
		}
	}
	return nil
}

func environmentKeys() aws.CredentialsProvider {
	if environment, _ := config.NewEnvConfig(); environment.Credentials.HasKeys() { // library has reported any error.
		return credentials.StaticCredentialsProvider{Value: environment.Credentials}
	}
	return nil
}

// chain is the library's own search: the environment, a web identity, the profile, the container's role and the instance's.
func (p providers) chain(options ...func(*config.LoadOptions) error) aws.CredentialsProvider {
	t := p.transport
	options = append(options, config.WithDefaultRegion(p.library.Region),
		// The client that the library would make overlooks AWS_ENDPOINT_URL.
		config.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) { o.Client = sts.NewFromConfig(p.library) }))
	return aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		// The library takes no other type of client if it has a bundle of authorities to add.
		client := awshttp.NewBuildableClient().WithTimeout(t.timeout).WithTransportOptions(func(h *http.Transport) {
			h.Proxy, h.DisableKeepAlives = t.proxy, true
			if len(t.authorities) > 0 {
				h.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
			}
			for _, authority := range t.authorities {
				h.TLSClientConfig.RootCAs.AddCert(authority)
			}
		})
		library, err := loadLibrary(ctx, append(slices.Clip(options), config.WithHTTPClient(client))...)
		if err != nil {
			return aws.Credentials{}, err
		}
		return library.Credentials.Retrieve(ctx)
	})
}

func (p providers) webIdentity() aws.CredentialsProvider {
	environment, _ := config.NewEnvConfig()
	if environment.WebIdentityTokenFilePath == "" {
		return nil
	}
	return stscreds.NewWebIdentityRoleProvider(sts.NewFromConfig(p.library), environment.RoleARN, stscreds.IdentityTokenFile(environment.WebIdentityTokenFilePath),
		func(o *stscreds.WebIdentityRoleOptions) { o.RoleSessionName = environment.RoleSessionName })
}

// container is the role of an ECS task or an EKS pod.
func (p providers) container() aws.CredentialsProvider {
	environment, _ := config.NewEnvConfig()
	endpoint := environment.ContainerCredentialsEndpoint
	if environment.ContainerCredentialsRelativePath != "" {
		endpoint = "http://169.254.170.2" + environment.ContainerCredentialsRelativePath
	}
	if endpoint == "" {
		return nil
	}
	if !isSafeForTokens(endpoint) {
		p.problemf("AWS_CONTAINER_CREDENTIALS_FULL_URI must use HTTPS, or be on this machine")
	}
	return endpointcreds.New(endpoint, func(o *endpointcreds.Options) {
		o.HTTPClient, o.AuthorizationToken = p.transport, environment.ContainerAuthorizationToken
		if path := os.Getenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"); path != "" {
			o.AuthorizationTokenProvider = endpointcreds.TokenProviderFunc(func() (string, error) {
				token, err := os.ReadFile(path)
				return strings.TrimSpace(string(token)), err
			})
		}
	})
}

func isSafeForTokens(endpoint string) bool {
	parsed, err := url.Parse(endpoint)
	if err != nil {
		return false
	}
	address, _ := netip.ParseAddr(parsed.Hostname())
	return parsed.Scheme == "https" || parsed.Hostname() == "localhost" || address.IsLoopback() || isOnLink(parsed.Hostname())
}

// firstOf takes the credentials of the first source that has some.
type firstOf []aws.CredentialsProvider

func (sources firstOf) Retrieve(ctx context.Context) (aws.Credentials, error) {
	var reasons []string
	kind := fs.ErrPermission
	for _, source := range sources {
		found, err := source.Retrieve(ctx)
		if err == nil {
			return found, nil
		}
		reason, passing := whyNoCredentials(err)
		if reasons = append(reasons, reason); passing {
			kind = nil
		}
	}
	return aws.Credentials{}, &failure{noCredentials + strings.Join(reasons, "; "), kind}
}

// whyNoCredentials also tells whether the cause is an outage.
func whyNoCredentials(err error) (reason string, passing bool) {
	if own, ok := errors.AsType[*failure](err); ok {
		return strings.TrimPrefix(own.message, noCredentials), own.kind == nil
	}
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		return "the profile's credential_process failed", false // Its error may quote what it printed.
	}
	if strings.Contains(err.Error(), "no EC2 IMDS role found") {
		return "none are set, and no role of the machine was found; set fs.s3a.access.key and fs.s3a.secret.key", false
	}
	if r := s3Refusal(err); r.status != 0 {
		return "the token service answers " + r.String(), r.isPassing()
	}
	_, passing = errors.AsType[*url.Error](err)
	return causeOf(err), passing
}
