package object

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	azcloud "github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
)

// azureCredentials has one of its fields set.
type azureCredentials struct {
	key *blob.SharedKeyCredential
	// sas is a URL's query.
	sas   string
	token azcore.TokenCredential
}

func (p azureProperties) credentials(t *transport) azureCredentials {
	kind, key := p.own("account.auth.type"), p.own("account.key")
	sas, provider := p.get(append(p.forms("sas"), p.own("sas.fixed.token").name)...), p.own("account.oauth.provider.type")
	if strings.HasPrefix(p.at.scheme, "wasb") && (sas.isSet() || key.isSet()) {
		kind.value = "" // Hadoop reads it for abfs alone.
		if sas.isSet() {
			key.value = ""
		}
	}
	switch {
	case kind.is("SharedKey") || !kind.isSet() && key.isSet():
		p.require(key, kind)
		return azureCredentials{key: p.sharedKey(key)}
	case kind.is("SAS") || !kind.isSet() && (sas.isSet() || p.own("sas.token.provider.type").isSet()):
		return azureCredentials{sas: p.sasToken(sas, kind)}
	case kind.is("OAuth", ""):
		token, err := p.oauth(provider, azureOptions(t))
		if err != nil {
			p.problemf("cannot use the OAuth settings: %v", err)
		}
		return azureCredentials{token: explainedToken{token}}
	default:
		p.problemf("%s is %q, and only SharedKey, SAS and OAuth are supported", kind.name, kind.value)
		return azureCredentials{}
	}
}

func (p azureProperties) sharedKey(key setting) *blob.SharedKeyCredential {
	if provider := p.own("account.keyprovider"); className(provider.value) != "SimpleKeyProvider" {
		p.refuse(provider, "give the account's key as it is")
	}
	shared, err := blob.NewSharedKeyCredential(p.accountName(), p.secret(key).value)
	if err != nil {
		p.problemf("%s is not a key in base64", key.name)
	}
	return shared
}

func (p azureProperties) sasToken(sas, kind setting) string {
	if provider := p.own("sas.token.provider.type"); provider.isSet() && className(provider.value) != "FixedSASTokenProvider" {
		p.refuse(provider, "give a token as fs.azure.sas.fixed.token")
		return ""
	}
	p.require(p.secret(sas), kind)
	// Some tools give the token with its ?, or in a whole URL.
	token := sas.value[strings.IndexByte(sas.value, '?')+1:]
	query, err := url.ParseQuery(strings.ReplaceAll(token, "+", "%2B"))
	if sas.isSet() && (err != nil || query.Get("sig") == "") {
		p.problemf("%s is not a SAS token, which has sig= among its fields; in XML, write & as &amp;", sas.name)
	}
	p.hide(query.Get("sig"))
	return query.Encode()
}

func (p azureProperties) oauth(provider setting, options azcore.ClientOptions) (azcore.TokenCredential, error) {
	id, secret := p.own("account.oauth2.client.id"), p.secret(p.own("account.oauth2.client.secret"))
	if !provider.isSet() && secret.isSet() {
		return p.clientCredentials(id, secret, secret, options)
	}
	switch className(provider.value) {
	case "ClientCredsTokenProvider":
		return p.clientCredentials(id, secret, provider, options)
	case "MsiTokenProvider":
		if endpoint := p.own("account.oauth2.msi.endpoint"); !strings.HasPrefix(endpoint.value, "http://169.254.169.254/") {
			p.refuse(endpoint, "the identity comes from the machine's own service")
		}
		managed := azidentity.ManagedIdentityCredentialOptions{ClientOptions: options}
		if id.isSet() {
			managed.ID = azidentity.ClientID(id.value)
		}
		return azidentity.NewManagedIdentityCredential(&managed)
	case "WorkloadIdentityTokenProvider":
		if authority := p.endpoint(p.own("account.oauth2.msi.authority"), true); authority != nil {
			options.Cloud = azcloud.Configuration{ActiveDirectoryAuthorityHost: authority.String()}
		}
		return azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{
			ClientOptions: options, DisableInstanceDiscovery: true, ClientID: id.value, TenantID: p.own("account.oauth2.msi.tenant").value,
			TokenFilePath: cmp.Or(p.own("account.oauth2.token.file").value, os.Getenv("AZURE_FEDERATED_TOKEN_FILE"),
				"/var/run/secrets/azure/tokens/azure-identity-token"),
		})
	}
	if provider.isSet() {
		p.problemf("%s names %s, which is not supported; the providers are ClientCredsTokenProvider, MsiTokenProvider and WorkloadIdentityTokenProvider",
			provider.name, provider.value)
	}
	return azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: options})
}

// clientCredentials is for a service principal, which the setting by asks for.
func (p azureProperties) clientCredentials(id, secret, by setting, options azcore.ClientOptions) (azcore.TokenCredential, error) {
	given, problems := p.own("account.oauth2.client.endpoint"), len(p.problems)
	for _, needed := range []setting{id, secret, given} {
		p.require(needed, by)
	}
	endpoint := p.endpoint(given, true)
	if endpoint == nil || len(p.problems) > problems {
		return nil, nil //nolint:nilnil // The problems are reported.
	}
	tenant, _, ok := strings.Cut(strings.TrimPrefix(endpoint.Path, "/"), "/oauth2/")
	if !ok || endpoint.Scheme != "https" {
		return nil, errors.New(given.name + " is not of the form https://login.microsoftonline.com/TENANT/oauth2/token")
	}
	options.Cloud = azcloud.Configuration{ActiveDirectoryAuthorityHost: "https://" + endpoint.Host}
	return azidentity.NewClientSecretCredential(tenant, id.value, secret.value,
		&azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: true})
}

// explainedToken gives a credential's errors as failures.
type explainedToken struct{ azcore.TokenCredential }

func (e explainedToken) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := e.TokenCredential.GetToken(ctx, options)
	if err == nil {
		return token, nil
	}
	failed, tried := errors.AsType[*azidentity.AuthenticationFailedError](err)
	switch {
	case !tried && strings.HasPrefix(err.Error(), "DefaultAzureCredential"):
		return token, &failure{noCredentials + "none are set, and no identity of the machine was found; set an account key, a SAS token or OAuth", fs.ErrPermission}
	case !tried || failed.RawResponse == nil:
		return token, &failure{noCredentials + err.Error(), nil}
	}
	var reply struct {
		Code    string `json:"error"`
		Message string `json:"error_description"`
	}
	body, _ := runtime.Payload(failed.RawResponse)
	_ = json.Unmarshal(body, &reply) // The status says enough without it.
	reply.Message, _, _ = strings.Cut(reply.Message, "Trace ID:")
	r, kind := refusal{failed.RawResponse.StatusCode, reply.Code, firstLine(reply.Message)}, fs.ErrPermission
	if r.isPassing() {
		kind = nil
	}
	return token, &failure{noCredentials + "the token service answers " + r.String(), kind}
}
