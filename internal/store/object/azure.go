package object

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"flume-agent/internal/observe/secret"
)

// azureService is a container of block blobs. An account with a hierarchical namespace shows them as files.
type azureService struct {
	azureSettings
	secrets secret.List
}

func newAzure(settings azureSettings, p *properties) *azureService {
	return &azureService{settings, p.secrets}
}

func azureOptions(t *transport) azcore.ClientOptions {
	return azcore.ClientOptions{
		Transport: t, Telemetry: policy.TelemetryOptions{ApplicationID: "flume-agent"},
		Retry: policy.RetryOptions{MaxRetries: tries - 1, RetryDelay: longestPause / 8, MaxRetryDelay: longestPause},
	}
}

// settledVersion asks for a version of the protocol that has all that is used. The library's own
// is the newest, which emulators and some clouds do not know yet.
type settledVersion struct{}

func (settledVersion) Do(request *policy.Request) (*http.Response, error) {
	header := request.Raw().Header
	delete(header, "x-ms-version") // The library spells it so.
	header.Set("X-Ms-Version", "2021-12-02")
	return request.Next()
}

func (s *azureService) blob(key string) (client *blockblob.Client, err error) {
	at := *s.container
	at.Path, at.RawQuery = at.Path+"/"+key, s.credentials.sas
	options := &blockblob.ClientOptions{ClientOptions: azureOptions(s.transport)}
	options.PerCallPolicies = []policy.Policy{settledVersion{}}
	switch {
	case s.credentials.key != nil:
		client, err = blockblob.NewClientWithSharedKeyCredential(at.String(), s.credentials.key, options)
	case s.credentials.token != nil:
		client, err = blockblob.NewClient(at.String(), s.credentials.token, options)
	default:
		client, err = blockblob.NewClientWithNoCredential(at.String(), options)
	}
	return client, s.explain(context.Background(), err)
}

// azureRefusal returns the answer in err. Its status is 0 if there was none.
func azureRefusal(err error) refusal {
	reply, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return refusal{}
	}
	var told struct {
		Message string
		Detail  string `xml:"AuthenticationErrorDetail"`
	}
	body, _ := runtime.Payload(reply.RawResponse)
	_ = xml.Unmarshal(body, &told) // The status and the code say enough without it.
	// The detail tells of an expired token. What it says of a signature quotes the request.
	if strings.Contains(told.Detail, "time frame") || strings.Contains(told.Detail, "expir") {
		told.Message = told.Detail
	}
	return refusal{reply.StatusCode, reply.ErrorCode, firstLine(told.Message)}
}

// firstLine leaves out a request's id and time, which would make each message differ from the last.
func firstLine(text string) string {
	text, _, _ = strings.Cut(strings.TrimSpace(text), "\n")
	return text
}

func (s *azureService) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound && lookup.Name == s.container.Hostname() {
		return newFailure(s.secrets, fmt.Sprintf("the account does not exist, or DNS does not know %s", lookup.Name), fs.ErrNotExist)
	}
	switch r := azureRefusal(err); {
	case r.status == 0:
		return unanswered(ctx, s.secrets, err)
	case r.code == "ContainerNotFound":
		return newFailure(s.secrets, fmt.Sprintf("the container %s does not exist", s.at.bucket), fs.ErrNotExist)
	case r.status == http.StatusNotFound:
		return newFailure(s.secrets, "the store answers "+r.String(), fs.ErrNotExist)
	default:
		return newFailure(s.secrets, "the store answers "+r.String(), r.kind())
	}
}

func (s *azureService) put(ctx context.Context, key string, whole *part) error {
	client, err := s.blob(key)
	if err != nil {
		return err
	}
	_, err = client.Upload(ctx, streaming.NopCloser(whole.reader()),
		&blockblob.UploadOptions{TransactionalValidation: blob.TransferValidationTypeMD5(whole.digest()), CPKInfo: s.customerKey})
	return s.explain(ctx, err)
}

func (s *azureService) begin(_ context.Context, key string) (session, error) {
	client, err := s.blob(key)
	return azureSession{s, client}, err
}

// discard has nothing to do: the blocks that were left are not a blob, and the store drops them when that blob is stored.
func (s *azureService) discard(context.Context, string) error { return nil }

func (s *azureService) has(ctx context.Context, key string) (bool, error) {
	client, err := s.blob(key)
	if err != nil {
		return false, err
	}
	found, err := client.GetProperties(ctx, &blob.GetPropertiesOptions{CPKInfo: s.customerKey})
	if r := azureRefusal(err); r.status == http.StatusForbidden || r.status == http.StatusNotFound && r.code != "ContainerNotFound" {
		return false, nil
	}
	return err == nil && found.BlobType != nil, s.explain(ctx, err) // Only a real store names the type.
}

func (s *azureService) get(ctx context.Context, key string) (io.ReadCloser, error) {
	client, err := s.blob(key)
	if err != nil {
		return nil, err
	}
	object, err := client.DownloadStream(ctx, &blob.DownloadStreamOptions{CPKInfo: s.customerKey})
	return object.Body, s.explain(ctx, err)
}

func (s *azureService) destination() string {
	if s.customerKey != nil {
		return s.container.String() + " " + *s.customerKey.EncryptionKeySHA256
	}
	return s.container.String()
}

func (s *azureService) closeIdle() { s.transport.closeIdle() }

// azureSession is a blob's uncommitted blocks.
type azureSession struct {
	s      *azureService
	client *blockblob.Client
}

// send names a block by its place and content. So retries do not pile up blocks, and a late one from an earlier try changes nothing.
func (u azureSession) send(ctx context.Context, number int, p *part) (string, error) {
	digest := p.digest()
	id := base64.StdEncoding.EncodeToString(append(binary.BigEndian.AppendUint16(nil, uint16(number)), digest...))
	_, err := u.client.StageBlock(ctx, id, streaming.NopCloser(p.reader()),
		&blockblob.StageBlockOptions{TransactionalValidation: blob.TransferValidationTypeMD5(digest), CPKInfo: u.s.customerKey})
	return id, u.s.explain(ctx, err)
}

func (u azureSession) complete(ctx context.Context, receipts []string) error {
	_, err := u.client.CommitBlockList(ctx, receipts, &blockblob.CommitBlockListOptions{CPKInfo: u.s.customerKey})
	return u.s.explain(ctx, err)
}

// abort leaves the blocks, as discard does. The only way to drop them is to delete the blob, which may have been stored after all.
func (azureSession) abort(context.Context) error { return nil }
