package object

import (
	"bytes"
	"crypto/md5"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// fake is a store on loopback that speaks enough of both protocols. It checks digests, but no signatures.
type fake struct {
	*httptest.Server

	mu sync.Mutex
	// before sees each request first, and returns true if it has answered.
	before   func(w http.ResponseWriter, r *http.Request) bool
	requests []*http.Request
	// objects is by the URL's path, and sessions by an upload's id or a blob's path.
	objects  map[string][]byte
	sessions map[string]*fakeSession
	begun    int
}

type fakeSession struct {
	path  string
	parts map[string][]byte
}

func newFake(t *testing.T, start func(http.Handler) *httptest.Server) *fake {
	f := &fake{objects: map[string][]byte{}, sessions: map[string]*fakeSession{}}
	f.Server = start(f)
	t.Cleanup(f.Close)
	return f
}

func (f *fake) intercept(before func(http.ResponseWriter, *http.Request) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.before = before
}

// seen returns the requests since it was last called.
func (f *fake) seen() (requests []*http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	requests, f.requests = f.requests, nil
	return requests
}

func (f *fake) object(path string) []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.objects[path]
}

// unfinished returns the paths of the sessions.
func (f *fake) unfinished() (paths []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.sessions {
		paths = append(paths, s.path)
	}
	slices.Sort(paths)
	return paths
}

func refuse(w http.ResponseWriter, status int, code, message string) bool {
	w.Header().Set("X-Ms-Error-Code", code)
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>", code)
	_ = xml.EscapeText(w, []byte(message))
	fmt.Fprint(w, "</Message></Error>")
	return true
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	f.requests = append(f.requests, r.Clone(r.Context()))
	before := f.before
	f.mu.Unlock()
	if before != nil && before(w, r) {
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	sum, query := md5.Sum(body), r.URL.Query()
	if r.Method == http.MethodPut && query.Get("comp") != "blocklist" && r.Header.Get("Content-Md5") != base64.StdEncoding.EncodeToString(sum[:]) {
		refuse(w, http.StatusBadRequest, "BadDigest", "")
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	object, found := f.objects[r.URL.Path]
	w.Header().Set("ETag", "tag")
	w.Header().Set("X-Ms-Blob-Type", "BlockBlob")
	switch {
	case query.Has("uploads") || query.Has("uploadId"):
		f.multipart(w, r, body)
	case query.Has("comp"):
		f.blocks(w, r, body)
	case r.Method == http.MethodPut:
		f.objects[r.URL.Path] = body
		if r.Header.Get("X-Ms-Version") != "" {
			delete(f.sessions, r.URL.Path)
			w.WriteHeader(http.StatusCreated)
		}
	case found:
		_, _ = w.Write(object)
	case r.Header.Get("X-Ms-Version") != "":
		refuse(w, http.StatusNotFound, "BlobNotFound", "")
	default:
		refuse(w, http.StatusNotFound, "NoSuchKey", "")
	}
}

func (f *fake) multipart(w http.ResponseWriter, r *http.Request, body []byte) {
	const page = 2
	query := r.URL.Query()
	id := query.Get("uploadId")
	switch s := f.sessions[id]; {
	case id == "" && r.Method == http.MethodPost:
		f.begun++
		f.sessions[strconv.Itoa(f.begun)] = &fakeSession{r.URL.Path, map[string][]byte{}}
		fmt.Fprintf(w, "<Result><UploadId>%d</UploadId></Result>", f.begun)
	case id == "":
		var listed []string
		for _, id := range slices.SortedFunc(maps.Keys(f.sessions), func(a, b string) int { return strings.Compare(f.sessions[a].path, f.sessions[b].path) }) {
			key := strings.TrimPrefix(f.sessions[id].path, strings.TrimSuffix(r.URL.Path, "/")+"/")
			if strings.HasPrefix(key, query.Get("prefix")) {
				listed = append(listed, fmt.Sprintf("<Upload><Key>%s</Key><UploadId>%s</UploadId></Upload>", key, id))
			}
		}
		fmt.Fprintf(w, "<Result><IsTruncated>%t</IsTruncated>%s</Result>", len(listed) > page, strings.Join(listed[:min(page, len(listed))], ""))
	case s == nil:
		refuse(w, http.StatusNotFound, "NoSuchUpload", "")
	case r.Method == http.MethodPut:
		s.parts["tag"+query.Get("partNumber")] = body
		w.Header().Set("ETag", "tag"+query.Get("partNumber"))
	case r.Method == http.MethodDelete:
		delete(f.sessions, id)
		w.WriteHeader(http.StatusNoContent)
	default:
		var list struct {
			Tags []string `xml:"Part>ETag"`
		}
		_ = xml.Unmarshal(body, &list)
		if f.join(w, id, list.Tags) {
			fmt.Fprint(w, "<Result></Result>")
		}
	}
}

func (f *fake) blocks(w http.ResponseWriter, r *http.Request, body []byte) {
	path := r.URL.Path
	if f.sessions[path] == nil {
		f.sessions[path] = &fakeSession{path, map[string][]byte{}}
	}
	var list struct {
		IDs []string `xml:",any"`
	}
	if id := r.URL.Query().Get("blockid"); id != "" {
		f.sessions[path].parts[id] = body
	} else if _ = xml.Unmarshal(body, &list); !f.join(w, path, list.IDs) {
		return
	}
	w.WriteHeader(http.StatusCreated)
}

// join holds parts to S3's rule that only the last may be small.
func (f *fake) join(w http.ResponseWriter, session string, names []string) bool {
	var parts [][]byte
	for i, name := range names {
		part, ok := f.sessions[session].parts[name]
		if !ok || len(part) == 0 || i < len(names)-1 && len(part) < testPart {
			return !refuse(w, http.StatusBadRequest, "InvalidPart", name)
		}
		parts = append(parts, part)
	}
	f.objects[f.sessions[session].path] = bytes.Join(parts, nil)
	delete(f.sessions, session)
	return true
}
