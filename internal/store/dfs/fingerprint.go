package dfs

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// Fingerprint tells apart settings under which a root may be different places. It holds no secret, and a new key does not change it.
func (m *Mounts) Fingerprint(root string) string {
	if root == LocalRoot {
		return ""
	}
	site, _ := m.site()
	settings := map[string]string{}
	maps.Copy(settings, site.values)
	maps.Copy(settings, m.settings.System)
	sum := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if namesAnAddress(key) {
			_, _ = fmt.Fprintln(sum, key, settings[key])
		}
	}
	_, _ = fmt.Fprintln(sum, os.Getenv("AWS_ENDPOINT_URL"), os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_PROFILE"))
	return fmt.Sprintf("%x", sum.Sum(nil)[:8])
}

func namesAnAddress(key string) bool {
	forLogin := strings.Contains(key, ".oauth2.") || strings.Contains(key, ".assumed.role.")
	return strings.HasPrefix(key, "fs.") && strings.HasSuffix(key, ".endpoint") && !forLogin ||
		key == "fs.gs.storage.root.url" || strings.HasPrefix(key, "dfs.namenode.rpc-address")
}
