package dfs

import (
	"bytes"
	"testing"
	"time"

	krb "github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
)

var testKey = types.EncryptionKey{KeyType: etypeID.AES256_CTS_HMAC_SHA1_96, KeyValue: bytes.Repeat([]byte{7}, 32)}

func TestLeastProtection(t *testing.T) {
	for list, want := range map[string]protection{"": authentication, "PRIVACY": privacy, "privacy, integrity": integrity, "privacy,authentication": authentication} {
		if got := leastProtection(list); got != want {
			t.Errorf("%q: got %v", list, got)
		}
	}
}

func TestSessionKeyOfATicketFromAClockThatIsAhead(t *testing.T) {
	login := krb.NewWithPassword("flume", "A.TEST", "", config.New())
	entries, err := privateField[map[string]krb.CacheEntry](login, "cache", "Entries")
	if err != nil {
		t.Fatal(err)
	}
	(*entries)["hdfs/nn"] = krb.CacheEntry{StartTime: time.Now().Add(time.Minute), SessionKey: testKey}
	if key, err := sessionKey(login, "hdfs/nn"); err != nil || !bytes.Equal(key.KeyValue, testKey.KeyValue) {
		t.Errorf("got %v, %v", key, err)
	}
}

func FuzzWrappedRequest(f *testing.F) {
	f.Add([]byte("hrpc\x09\x00\xdf"))
	f.Add([]byte("\x00\x00\x00\x07\x01h\x04\x10\x04\x1a\x00"))
	f.Fuzz(func(t *testing.T, request []byte) {
		parseSASL(request)
		for _, agreed := range []protection{integrity, privacy} {
			packet, err := (&protectedConn{key: testKey, agreed: agreed, header: []byte("h")}).wrap(append([]byte{}, request...))
			header, state, data := parseSASL(packet)
			var token gssapi.WrapToken
			if err != nil || string(header) != "h" || state != saslWrap || token.Unmarshal(data, false) != nil {
				t.Fatalf("%v: got %x, %v", agreed, packet, err)
			}
			plain := token.Payload
			if agreed == privacy {
				plain, err = crypto.DecryptMessage(token.Payload, testKey, keyusage.GSSAPI_INITIATOR_SEAL)
				plain = bytes.TrimSuffix(plain, data[:gssapi.HdrLen])
			} else {
				_, err = token.Verify(testKey, keyusage.GSSAPI_INITIATOR_SEAL)
			}
			if err != nil || !bytes.Equal(plain, request) {
				t.Errorf("%v: got %x, %v", agreed, plain, err)
			}
		}
	})
}
