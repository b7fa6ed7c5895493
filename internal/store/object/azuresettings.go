package object

import (
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
)

// azureSettings is how to reach a container.
type azureSettings struct {
	at address
	// container is the container's URL.
	container   *url.URL
	credentials azureCredentials
	// customerKey is nil unless the store is to encrypt with a key of the user's.
	customerKey *blob.CPKInfo
	transport   *transport
}

// azureProperties is the settings of one container, named without fs.azure.
type azureProperties struct {
	*properties
	at address
}

// hosts returns the account's names. Both of its services have the same blobs and take the same credentials.
func (p azureProperties) hosts() []string {
	return []string{p.at.account, p.blobHost(), strings.Replace(p.at.account, ".blob.", ".dfs.", 1)}
}

func (p azureProperties) blobHost() string {
	return strings.Replace(p.at.account, ".dfs.", ".blob.", 1)
}

func (p azureProperties) accountName() string {
	name, _, _ := strings.Cut(p.at.account, ".")
	return strings.ToLower(name)
}

// forms returns the names of a setting for the container and for the account.
func (p azureProperties) forms(name string) (names []string) {
	for _, scope := range []string{"." + p.at.bucket + ".", "."} {
		for _, host := range p.hosts() {
			names = append(names, "fs.azure."+name+scope+host)
		}
	}
	return names
}

// own looks for the container's form of a name, then the account's, and then the general one.
func (p azureProperties) own(name string) setting {
	return p.get(append(p.forms(name), "fs.azure."+name)...)
}

func readAzure(at address, all *properties) azureSettings {
	p := azureProperties{all, at}
	p.refuseUnbuilt()
	s := azureSettings{at: at, transport: newTransport(all, nil, ""), customerKey: p.customerKey()}
	s.credentials = p.credentials(s.transport)
	needsTLS := at.scheme == "abfss" || at.scheme == "wasbs" || s.credentials.token != nil || s.customerKey != nil
	secure, given := p.flag(p.own("always.use.https"), true) || needsTLS, p.own("abfs.endpoint")
	s.container = p.endpoint(given, secure)
	switch {
	case s.container == nil:
		s.container = &url.URL{Scheme: webScheme(secure), Host: p.blobHost()}
	case needsTLS && s.container.Scheme != "https":
		p.problemf("%s must use HTTPS with abfss or wasbs, with an encryption key, and without an account key or SAS token", given.name)
	case s.container.Path == "":
		s.container.Path = "/" + p.accountName()
	}
	s.container.Path += "/" + at.bucket
	return s
}

func (p azureProperties) customerKey() *blob.CPKInfo {
	key, hash := p.secret(p.own("encryption.encoded.client-provided-key")), p.own("encryption.encoded.client-provided-key-sha")
	if !key.isSet() && !hash.isSet() {
		return nil
	}
	p.require(key, hash)
	sum := sha256.Sum256(p.aesKey(key))
	actual := base64.StdEncoding.EncodeToString(sum[:])
	if key.isSet() && hash.isSet() && hash.value != actual {
		p.problemf("%s is not the SHA-256 of %s", hash.name, key.name)
	}
	return &blob.CPKInfo{EncryptionAlgorithm: new(blob.EncryptionAlgorithmTypeAES256), EncryptionKey: &key.value, EncryptionKeySHA256: &actual}
}

func (p azureProperties) refuseUnbuilt() {
	for _, unbuilt := range []struct{ name, why string }{
		{"secure.mode", "no service is asked for SAS keys"},
		{"authorization", "no service is asked for permission"},
		{"enable.delegation.token", "there are no delegation tokens"},
		{"encryption.context.provider.type", "no Java class is loaded"},
		{"client-provided-encryption-key", "give it in base64 as fs.azure.encryption.encoded.client-provided-key"},
	} {
		p.refuse(p.own(unbuilt.name), unbuilt.why)
	}
	if emulator := p.get("fs.azure.storage.emulator.account.name"); emulator.is(p.at.account) && !p.own("abfs.endpoint").isSet() {
		p.refuse(emulator, "give the emulator's address as fs.azure.abfs.endpoint")
	}
}
