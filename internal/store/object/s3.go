package object

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"go.uber.org/zap"

	"flume-agent/internal/observe/secret"
)

var errNoStore = errors.New("the endpoint answers with success, but not as an object store does")

// s3Service is a bucket behind S3's protocol.
type s3Service struct {
	s3Settings
	client  *s3.Client
	secrets secret.List
	log     *zap.Logger
	// signingRegion is the configured one until the store names another.
	signingRegion atomic.Pointer[string]
}

func newS3(settings s3Settings, p *properties) *s3Service {
	s := &s3Service{s3Settings: settings, secrets: p.secrets, log: p.Log}
	s.signingRegion.Store(&s.library.Region)
	s.client = s3.NewFromConfig(s.library, func(o *s3.Options) {
		o.UsePathStyle, o.AppID = s.pathStyle, "flume-agent"
		if s.endpoint != nil {
			o.BaseEndpoint = new(s.endpoint.String())
			o.EndpointOptions = s3.EndpointResolverOptions{} // The library refuses an endpoint together with its own variants.
		}
		if s.fips {
			o.EndpointOptions.UseFIPSEndpoint = aws.FIPSEndpointStateEnabled
		}
		// Google's store and older ones refuse the library's own checksums. Each body has an MD5 instead.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		// Google's servers and some proxies rewrite Accept-Encoding, so it must not be signed.
		o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error {
			_, _ = stack.Finalize.Remove("DisableAcceptEncodingGzip")
			return nil
		})
	})
	return s
}

func newRetryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts, o.MaxBackoff, o.RateLimiter = tries, longestPause, ratelimit.None
	})
}

func digestOf(p *part) *string { return new(base64.StdEncoding.EncodeToString(p.digest())) }

// operation is a method of the library's client.
type operation[In, Out any] func(context.Context, *In, ...func(*s3.Options)) (*Out, error)

// call makes a request, and makes it again if the store says that the bucket is in another region.
func call[In, Out any](ctx context.Context, s *s3Service, request operation[In, Out], headers http.Header, in func() *In) (*Out, error) {
	for moved := false; ; moved = true {
		region := *s.signingRegion.Load()
		out, err := request(ctx, in(), func(o *s3.Options) {
			o.Region = region
			for name := range headers {
				o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue(name, headers.Get(name)))
			}
		})
		actual := regionIn(err)
		if moved || actual == "" || actual == region {
			return out, err
		}
		if *s.signingRegion.Swap(&actual) != actual {
			s.log.Info("the bucket is in another region, which is used from now on", zap.String("assumed", region), zap.String("region", actual))
		}
	}
}

// regionIn returns the bucket's region, if err is a refusal that may be due to it and that names it.
func regionIn(err error) string {
	reply, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || reply.HTTPStatusCode() < http.StatusMultipleChoices || reply.HTTPStatusCode() > http.StatusBadRequest {
		return ""
	}
	region := reply.Response.Header.Get("X-Amz-Bucket-Region")
	if named := regexp.MustCompile(`expecting '([^']+)'`).FindStringSubmatch(err.Error()); region == "" && named != nil {
		region = named[1]
	}
	if !isRegion(region) {
		return ""
	}
	return region
}

// s3Refusal returns the answer in err. Its status is 0 if there was none.
func s3Refusal(err error) (r refusal) {
	if _, own := errors.AsType[*failure](err); own {
		return r
	}
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		r.status = reply.HTTPStatusCode()
	}
	if named, ok := errors.AsType[smithy.APIError](err); ok {
		r.code, r.message = named.ErrorCode(), strings.TrimPrefix(named.ErrorMessage(), "UnknownError") // The library's word for none.
	} else if r.status < http.StatusMultipleChoices {
		return refusal{}
	}
	return r
}

func (s *s3Service) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	r := s3Refusal(err)
	if r.status == 0 {
		return unanswered(ctx, s.secrets, err)
	}
	message, kind := "the store answers "+r.String(), r.kind()
	switch r.code {
	case "NoSuchBucket":
		message, kind = fmt.Sprintf("the bucket %s does not exist", s.bucket), fs.ErrNotExist
	case "NoSuchKey":
		kind = fs.ErrNotExist
	case "ExpiredToken", "InvalidToken", "TokenRefreshRequired", "InvalidTokenId", "InvalidSecurity":
		kind = fs.ErrPermission
	}
	if region := regionIn(err); region != "" && r.status != http.StatusBadRequest {
		message += " The bucket is in " + region
	}
	return newFailure(s.secrets, message, kind)
}

func (s *s3Service) put(ctx context.Context, key string, whole *part) error {
	digest := digestOf(whole)
	stored, err := call(ctx, s, s.client.PutObject, s.headers.creation, func() *s3.PutObjectInput {
		return &s3.PutObjectInput{Bucket: &s.bucket, Key: &key, Body: whole.reader(), ContentLength: &whole.size, ContentMD5: digest}
	})
	if err == nil && stored.ETag == nil {
		return errNoStore
	}
	return s.explain(ctx, err)
}

func (s *s3Service) begin(ctx context.Context, key string) (session, error) {
	begun, err := call(ctx, s, s.client.CreateMultipartUpload, s.headers.creation, func() *s3.CreateMultipartUploadInput {
		return &s3.CreateMultipartUploadInput{Bucket: &s.bucket, Key: &key}
	})
	if err != nil {
		return nil, s.explain(ctx, err)
	}
	if begun.UploadId == nil {
		return nil, errNoStore
	}
	return s3Session{s, &key, begun.UploadId}, nil
}

func (s *s3Service) discard(ctx context.Context, key string) error {
	err := s.abortAll(ctx, key)
	r := s3Refusal(err)
	if r.code == "AccessDenied" || r.status == http.StatusNotImplemented || r.status == http.StatusMethodNotAllowed {
		return newFailure(s.secrets, r.String(), errMayNot)
	}
	return s.explain(ctx, err)
}

// abortAll lists again after each page, since what it has aborted is no longer listed. The key itself sorts before
// the longer ones that it begins.
func (s *s3Service) abortAll(ctx context.Context, key string) error {
	aborted := map[string]bool{}
	for {
		page, err := call(ctx, s, s.client.ListMultipartUploads, s.headers.all, func() *s3.ListMultipartUploadsInput {
			return &s3.ListMultipartUploadsInput{Bucket: &s.bucket, Prefix: &key}
		})
		if s3Refusal(err).code == "NoSuchUpload" { // Some stores say so in place of an empty list.
			return nil
		} else if err != nil {
			return err
		}
		before := len(aborted)
		for _, left := range page.Uploads {
			if aws.ToString(left.Key) != key {
				continue
			}
			if err := (s3Session{s, &key, left.UploadId}).abort(ctx); err != nil {
				return err
			}
			aborted[aws.ToString(left.UploadId)] = true
		}
		if !aws.ToBool(page.IsTruncated) || len(aborted) == before {
			return nil
		}
	}
}

func (s *s3Service) has(ctx context.Context, key string) (bool, error) {
	found, err := call(ctx, s, s.client.HeadObject, s.headers.content, func() *s3.HeadObjectInput {
		return &s3.HeadObjectInput{Bucket: &s.bucket, Key: &key}
	})
	// This answer has no body to say why it refuses. If that matters, the Put that follows is told.
	if status := s3Refusal(err).status; status == http.StatusNotFound || status == http.StatusForbidden || status == http.StatusBadRequest {
		return false, nil
	}
	// A web server that has a page for every path must not pass for a store that has the object.
	return err == nil && found.ETag != nil && !strings.HasPrefix(aws.ToString(found.ContentType), "text/html"), s.explain(ctx, err)
}

func (s *s3Service) get(ctx context.Context, key string) (io.ReadCloser, error) {
	object, err := call(ctx, s, s.client.GetObject, s.headers.content, func() *s3.GetObjectInput {
		return &s3.GetObjectInput{Bucket: &s.bucket, Key: &key}
	})
	if err != nil {
		return nil, s.explain(ctx, err)
	}
	return object.Body, nil
}

func (s *s3Service) destination() string { return fmt.Sprint(s.endpoint, s.fips, s.headers.creation) }

func (s *s3Service) closeIdle() { s.transport.closeIdle() }

// s3Session is a multipart upload.
type s3Session struct {
	s       *s3Service
	key, id *string
}

func (u s3Session) send(ctx context.Context, number int, p *part) (string, error) {
	s, digest := u.s, digestOf(p)
	sent, err := call(ctx, s, s.client.UploadPart, s.headers.content, func() *s3.UploadPartInput {
		return &s3.UploadPartInput{
			Bucket: &s.bucket, Key: u.key, UploadId: u.id, PartNumber: new(int32(number)),
			Body: p.reader(), ContentLength: &p.size, ContentMD5: digest,
		}
	})
	if err != nil {
		return "", s.explain(ctx, err)
	}
	return aws.ToString(sent.ETag), nil
}

func (u s3Session) complete(ctx context.Context, receipts []string) error {
	s, parts := u.s, make([]types.CompletedPart, len(receipts))
	for i := range receipts {
		parts[i] = types.CompletedPart{PartNumber: new(int32(i + 1)), ETag: &receipts[i]}
	}
	_, err := call(ctx, s, s.client.CompleteMultipartUpload, s.headers.content, func() *s3.CompleteMultipartUploadInput {
		return &s3.CompleteMultipartUploadInput{
			Bucket: &s.bucket, Key: u.key, UploadId: u.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
		}
	})
	return s.explain(ctx, err)
}

// abort returns the library's error, for discard to look into.
func (u s3Session) abort(ctx context.Context) error {
	_, err := call(ctx, u.s, u.s.client.AbortMultipartUpload, u.s.headers.all, func() *s3.AbortMultipartUploadInput {
		return &s3.AbortMultipartUploadInput{Bucket: &u.s.bucket, Key: u.key, UploadId: u.id}
	})
	if s3Refusal(err).status == http.StatusNotFound {
		return nil
	}
	return err
}
