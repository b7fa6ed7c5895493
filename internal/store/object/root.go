package object

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// cloud is the family of stores behind a scheme.
type cloud int

const (
	noCloud cloud = iota
	amazon
	azure
	google
)

// Schemes lists the schemes that Handles accepts, for messages.
const Schemes = "s3a, s3, s3n, abfs, abfss, wasb, wasbs and gs"

func cloudOf(scheme string) cloud {
	switch scheme {
	case "s3a", "s3", "s3n":
		return amazon
	case "abfs", "abfss", "wasb", "wasbs":
		return azure
	case "gs":
		return google
	default:
		return noCloud
	}
}

// Handles reports whether a root, such as s3a://bucket, has the scheme of an object store.
func Handles(root string) bool {
	scheme, _, _ := strings.Cut(root, "://")
	return cloudOf(scheme) != noCloud
}

// CheckRoot says why a root that Handles accepts names no bucket or container. It quotes nothing that may be a secret.
func CheckRoot(root string) error {
	_, err := parseRoot(root)
	return err
}

// IsTrusted reports whether a root can only be a store that the settings name, or that its cloud runs.
// An Azure root names a host, which could be anyone's and would be sent the credentials.
func IsTrusted(root string) bool {
	at, err := parseRoot(root)
	return err == nil && (at.cloud != azure ||
		regexp.MustCompile(`^\w+\.(blob|dfs)\.core\.(windows\.net|chinacloudapi\.cn|usgovcloudapi\.net)$`).MatchString(at.account))
}

// address is a root in its parts.
type address struct {
	cloud          cloud
	scheme, bucket string
	// account is the host name of an Azure account.
	account string
}

func parseRoot(root string) (address, error) {
	scheme, authority, _ := strings.Cut(root, "://")
	at := address{cloud: cloudOf(scheme), scheme: scheme, bucket: authority}
	switch {
	case at.cloud == noCloud:
		return at, fmt.Errorf("%q is not the scheme of an object store", scheme)
	case at.cloud == azure:
		parts := regexp.MustCompile(`^([a-z0-9][a-z0-9-]{2,62})@([\w-]+\.[\w.-]+(?::\d{1,5})?)$`).FindStringSubmatch(authority)
		if parts == nil {
			service := "dfs"
			if strings.HasPrefix(scheme, "wasb") {
				service = "blob"
			}
			return at, fmt.Errorf("write %s://container@account.%s.core.windows.net/..., where the container's name is "+
				"3 to 63 small letters, digits and hyphens; escapes work only in the path", scheme, service)
		}
		at.bucket, at.account = parts[1], parts[2]
	case authority == "":
		return at, fmt.Errorf("names no bucket; write %s://bucket/path", scheme)
	case strings.ContainsAny(authority, "@:"):
		return at, errors.New("a bucket's name takes no credentials and no port; set the keys and the endpoint in core-site.xml")
	case !regexp.MustCompile(`^[A-Za-z0-9][\w.-]{2,254}$`).MatchString(authority):
		return at, fmt.Errorf("%q is not the name of a bucket; escapes work only in the path", authority)
	}
	return at, nil
}
