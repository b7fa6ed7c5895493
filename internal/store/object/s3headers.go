package object

import (
	"crypto/md5"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// s3Headers is what the settings add to requests.
type s3Headers struct {
	// all is for every request, content for those about an object's content, and creation for those that make an object.
	// Each includes those before it.
	all, content, creation http.Header
}

const encryptionHeader = "X-Amz-Server-Side-Encryption"

// headers reads the settings for encryption, access and storage. secure says that requests go over TLS.
func (p s3Properties) headers(secure bool) (h s3Headers) {
	h.all = http.Header{}
	if p.flag(p.own("requester.pays.enabled"), false) {
		h.all.Set("X-Amz-Request-Payer", "requester")
	}
	algorithm := p.ownOrOld(p.own("encryption.algorithm", "server-side-encryption-algorithm"), "server-side-encryption-algorithm")
	key := p.own("encryption.key", "server-side-encryption.key", "server-side-encryption-key")
	p.checkEncryptionNames()
	h.content = h.all.Clone()
	if algorithm.is("SSE-C") {
		p.customerKey(h.content, algorithm, key, secure)
	}
	h.creation = h.content.Clone()
	p.encryption(h.creation, algorithm, key)
	if acl := p.own("acl.default"); acl.isSet() {
		h.creation.Set("X-Amz-Acl", oneOf(p.properties, acl, types.ObjectCannedACL("").Values()))
	}
	if class := p.own("create.storage.class"); class.isSet() {
		h.creation.Set("X-Amz-Storage-Class", oneOf(p.properties, class, types.StorageClass("").Values()))
	}
	return h
}

// oneOf returns the protocol's spelling of a value, such as public-read for PublicRead.
func oneOf[T ~string](p *properties, s setting, values []T) string {
	plain := strings.NewReplacer("-", "", "_", "").Replace
	at := slices.IndexFunc(values, func(value T) bool { return strings.EqualFold(plain(string(value)), plain(s.value)) })
	if at < 0 {
		p.problemf("%s is %q, which is not one of %v", s.name, s.value, values)
		return ""
	}
	return string(values[at])
}

func (p s3Properties) customerKey(h http.Header, algorithm, key setting, secure bool) {
	p.require(p.secret(key), algorithm)
	if !secure {
		p.problemf("%s = SSE-C sends the key with each request, so the endpoint must use HTTPS", algorithm.name)
	}
	digest := md5.Sum(p.aesKey(key))
	h.Set(encryptionHeader+"-Customer-Algorithm", "AES256")
	h.Set(encryptionHeader+"-Customer-Key", key.value)
	h.Set(encryptionHeader+"-Customer-Key-Md5", base64.StdEncoding.EncodeToString(digest[:]))
}

// checkEncryptionNames keeps a misspelt setting from leaving objects unencrypted.
func (p s3Properties) checkEncryptionNames() {
	known := []string{"encryption.algorithm", "encryption.key", "encryption.context", "server-side-encryption-algorithm", "server-side-encryption.key", "server-side-encryption-key"}
	for _, prefix := range []string{p.family, p.family + "bucket." + p.at.bucket + "."} {
		for _, s := range slices.Concat(p.under(prefix+"encryption"), p.under(prefix+"server-side-encryption")) {
			// The settings of client-side encryption do nothing without its algorithm.
			if name := strings.TrimPrefix(s.name, prefix); !slices.Contains(known, name) && !strings.HasPrefix(name, "encryption.cse.") {
				p.refuse(s, "the settings are encryption.algorithm, encryption.key and encryption.context")
			}
		}
	}
}

func (p s3Properties) encryption(h http.Header, algorithm, key setting) {
	context := p.own("encryption.context")
	switch {
	case algorithm.is("SSE-KMS", "DSSE-KMS"):
		h.Set(encryptionHeader, "aws:kms")
		if algorithm.is("DSSE-KMS") {
			h.Set(encryptionHeader, "aws:kms:dsse")
		}
		if !regexp.MustCompile(`^[\w:/.-]*$`).MatchString(key.value) {
			p.problemf("%s is not the id, alias or ARN of a KMS key", key.name)
		} else if key.isSet() {
			h.Set(encryptionHeader+"-Aws-Kms-Key-Id", key.value)
		}
		if context.isSet() {
			h.Set(encryptionHeader+"-Context", p.encryptionContext(context))
		}
		return
	case algorithm.is("AES256", "SSE-S3"):
		h.Set(encryptionHeader, "AES256")
	case algorithm.is("CSE-KMS", "CSE-CUSTOM"):
		p.refuse(algorithm, "there is no client-side encryption")
		return
	case !algorithm.is("", "SSE-C"):
		// Not quoted, as it may be the key in the wrong place.
		p.problemf("%s is not one of AES256, SSE-KMS, DSSE-KMS and SSE-C", algorithm.name)
		return
	}
	if key.isSet() && !algorithm.is("SSE-C") {
		p.problemf("%s needs %s = SSE-KMS, DSSE-KMS or SSE-C", key.name, algorithm.name)
	}
	if context.isSet() {
		p.problemf("%s needs %s = SSE-KMS or DSSE-KMS", context.name, algorithm.name)
	}
}

func (p s3Properties) encryptionContext(s setting) string {
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(s.value, ",") {
		name, value, _ := strings.Cut(pair, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if name == "" || value == "" {
			p.problemf("%s is not of the form name=value,name=value", s.name)
		}
		pairs[name] = value
	}
	text, _ := json.Marshal(pairs) // Strings cannot fail.
	return base64.StdEncoding.EncodeToString(text)
}
