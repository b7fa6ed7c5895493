package kerberos

import (
	"errors"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
)

// defaultEnctypes is MIT's default list, as far as the library has those ciphers.
func defaultEnctypes() []int32 {
	return slices.Concat(enctypesNamed("aes"), enctypesNamed("des3"), enctypesNamed("rc4"))
}

// enctypesNamed returns the members of a family, or the one type of that name, or none if the library lacks it.
func enctypesNamed(name string) []int32 {
	switch name {
	case "default":
		return defaultEnctypes()
	case "aes":
		return []int32{
			etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96,
			etypeID.AES256_CTS_HMAC_SHA384_192, etypeID.AES128_CTS_HMAC_SHA256_128,
		}
	case "des3", "des3-cbc-sha1", "des3-hmac-sha1":
		return []int32{etypeID.DES3_CBC_SHA1_KD}
	case "rc4":
		return []int32{etypeID.RC4_HMAC}
	}
	if id := etypeID.EtypeSupported(name); id != 0 {
		return []int32{id}
	}
	return nil
}

// parseEnctypes reads a list such as "aes256-cts, aes128-cts" or "DEFAULT -rc4".
func parseEnctypes(list string) ([]int32, error) {
	var ids []int32
	for _, word := range words(strings.ToLower(list)) {
		name, removes := strings.CutPrefix(strings.TrimPrefix(word, "+"), "-")
		for _, id := range enctypesNamed(name) {
			if removes {
				ids = slices.DeleteFunc(ids, func(other int32) bool { return other == id })
			} else if !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	if len(ids) == 0 {
		return nil, errors.New("the agent has only the aes, des3 and rc4 types")
	}
	return ids, nil
}

// preferEnctypes moves those that are held to the front. A KDC answers with the first type for
// which it has the principal's key, and a keytab may hold only some of those keys.
func preferEnctypes(ids, held []int32) []int32 {
	var first, rest []int32
	for _, id := range ids {
		if slices.Contains(held, id) {
			first = append(first, id)
		} else {
			rest = append(rest, id)
		}
	}
	return append(first, rest...)
}
