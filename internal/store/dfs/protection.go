package dfs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	krb "github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"
	"google.golang.org/protobuf/encoding/protowire"
)

// protection is a value of hadoop.rpc.protection. Its number is that of its bit in SASL's security layers (RFC 4752).
type protection int

const (
	authentication protection = iota
	integrity
	privacy
)

var protectionNames = []string{"authentication", "integrity", "privacy"}

func (p protection) String() string { return protectionNames[p] }

// leastProtection returns the weakest in a list such as "integrity,privacy".
func leastProtection(list string) protection {
	list = strings.ToLower(list)
	return protection(max(0, slices.IndexFunc(protectionNames, func(name string) bool { return strings.Contains(list, name) })))
}

// The fields of Hadoop's RpcSaslProto, and its states.
const (
	saslStateField, saslTokenField       = 2, 3
	saslInitiate, saslResponse, saslWrap = 2, 4, 5
)

// protectedConn signs or encrypts the requests to a namenode. The library agrees to
// that in its handshake and unwraps the replies, but writes its requests in the clear.
// It writes one whole packet at a time, from one goroutine at a time.
type protectedConn struct {
	net.Conn
	login *krb.Client
	least protection

	// The handshake yields these. It is over once there is a header.
	key    types.EncryptionKey
	agreed protection
	header []byte
	// sent is the sequence number of the last token.
	sent uint64
}

func (c *protectedConn) Write(packet []byte) (int, error) {
	var err error
	out := packet
	switch {
	case c.header == nil:
		err = c.followHandshake(packet)
	case c.agreed > authentication:
		out, err = c.wrap(packet)
	}
	if err == nil {
		_, err = c.Conn.Write(out)
	}
	if err != nil {
		return 0, err
	}
	return len(packet), nil
}

func (c *protectedConn) followHandshake(packet []byte) error {
	header, state, token := parseSASL(packet)
	switch state {
	case saslInitiate:
		var request spnego.KRB5Token
		if err := request.Unmarshal(token); err != nil {
			return err
		}
		var err error
		c.key, err = sessionKey(c.login, request.APReq.Ticket.SName.PrincipalNameString())
		return err
	case saslResponse:
		// The library echoes the layers that the namenode offers, and the namenode then takes the strongest.
		var layers gssapi.WrapToken
		if err := layers.Unmarshal(token, false); err != nil || len(layers.Payload) == 0 {
			return errors.New("the handshake names no security layer")
		}
		for _, p := range []protection{integrity, privacy} {
			if layers.Payload[0]&(1<<p) != 0 {
				c.agreed = p
			}
		}
		if c.agreed < c.least {
			return fmt.Errorf("hadoop.rpc.protection asks for %v, and the namenode offers only %v", c.least, c.agreed)
		}
		c.header, c.sent = slices.Clone(header), layers.SndSeqNum
	}
	return nil
}

// sessionKey returns the key of the last ticket for a service. GetCachedTicket would
// not: it drops or renews a ticket that starts in the future, as when the KDC's clock is ahead.
func sessionKey(login *krb.Client, service string) (types.EncryptionKey, error) {
	lock, noLock := privateField[sync.RWMutex](login, "cache", "mux")
	entries, noEntries := privateField[map[string]krb.CacheEntry](login, "cache", "Entries")
	if err := errors.Join(noLock, noEntries); err != nil {
		return types.EncryptionKey{}, err
	}
	lock.RLock()
	defer lock.RUnlock()
	return (*entries)[service].SessionKey, nil
}

// parseSASL takes apart a packet of the handshake: a length, a request header and an RpcSaslProto. Anything else has state 0.
func parseSASL(packet []byte) (header []byte, state uint64, token []byte) {
	rest := packet[min(4, len(packet)):]
	header, n := protowire.ConsumeBytes(rest)
	if n < 0 {
		return nil, 0, nil
	}
	message, _ := protowire.ConsumeBytes(rest[n:])
	for len(message) > 0 {
		number, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, 0, nil
		}
		switch value := message[protowire.SizeTag(number):size]; number {
		case saslStateField:
			state, _ = protowire.ConsumeVarint(value)
		case saslTokenField:
			token, _ = protowire.ConsumeBytes(value)
		}
		message = message[size:]
	}
	return header, state, token
}

// wrap returns the SASL packet that carries another.
func (c *protectedConn) wrap(packet []byte) ([]byte, error) {
	c.sent++
	token, err := c.wrapToken(packet)
	if err != nil {
		return nil, err
	}
	message := protowire.AppendVarint(protowire.AppendTag(nil, saslStateField, protowire.VarintType), saslWrap)
	message = protowire.AppendBytes(protowire.AppendTag(message, saslTokenField, protowire.BytesType), token)
	wrapped := protowire.AppendBytes(protowire.AppendBytes(make([]byte, 4), c.header), message)
	binary.BigEndian.PutUint32(wrapped, uint32(len(wrapped)-4))
	return wrapped, nil
}

// wrapToken returns a token of RFC 4121, section 4.2.4. The Kerberos library makes only the signed kind.
func (c *protectedConn) wrapToken(data []byte) ([]byte, error) {
	cipher, err := crypto.GetEtype(c.key.KeyType)
	if err != nil {
		return nil, err
	}
	if c.agreed == integrity {
		token := gssapi.WrapToken{EC: uint16(cipher.GetHMACBitLength() / 8), SndSeqNum: c.sent, Payload: data}
		if err := token.SetCheckSum(c.key, keyusage.GSSAPI_INITIATOR_SEAL); err != nil {
			return nil, err
		}
		return token.Marshal()
	}
	const sealed = 0x02
	header := binary.BigEndian.AppendUint64([]byte{0x05, 0x04, sealed, gssapi.FillerByte, 0, 0, 0, 0}, c.sent)
	_, encrypted, err := cipher.EncryptMessage(c.key.KeyValue, slices.Concat(data, header), keyusage.GSSAPI_INITIATOR_SEAL)
	return slices.Concat(header, encrypted), err
}
