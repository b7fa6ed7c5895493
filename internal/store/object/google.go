package object

import (
	"net/url"
	"strings"
)

const googleFamily = "fs.gs."

// googleProperties chooses the settings of a gs bucket. With a key of its own it takes none of those that are meant for S3.
func googleProperties(s3 s3Properties) s3Properties {
	gs := s3Properties{s3.properties, s3.at, googleFamily}
	for _, prefix := range []string{"fs.gs.encryption.", "fs.gs.auth.impersonation.", "fs.gs.authorization.", "fs.gs.delegation.", "fs.gs.token."} {
		for _, s := range gs.under(prefix) {
			gs.refuse(s, "the store is reached by its S3 interface")
		}
	}
	if !gs.own("access.key").isSet() {
		for _, s := range append(gs.under("fs.gs.auth."), gs.under("google.cloud.auth.")...) {
			gs.refuse(s, "the store takes HMAC keys, so set fs.gs.access.key and fs.gs.secret.key")
		}
		if s3.own("access.key").isSet() {
			return s3
		}
	}
	return gs
}

func googleEndpoint(p s3Properties, configured *url.URL) *url.URL {
	if configured == nil {
		configured = p.endpoint(p.get("fs.gs.storage.root.url"), true)
	}
	if configured == nil {
		return &url.URL{Scheme: "https", Host: "storage.googleapis.com"}
	}
	if strings.Contains(configured.Host, ".amazonaws.com") {
		p.problemf("%s is Amazon's, so set fs.gs.access.key and fs.gs.secret.key for Google's store", p.own("endpoint").name)
	}
	return configured
}
