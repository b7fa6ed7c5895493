package xmlfeed

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/format/compress"
	"flume-agent/internal/traversal"
)

// encoder writes the XML. Its writes are all to memory, and cannot fail.
type encoder struct {
	options
	compressed []byte
}

func (x *encoder) writeFeed(to *bytes.Buffer, records []byte) {
	fmt.Fprintf(to, `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE gsafeed PUBLIC "-//Google//DTD GSA Feeds//EN" "gsafeed.dtd">
<gsafeed>
<header><datasource>%s</datasource><feedtype>%s</feedtype></header>
<group>
`, x.Datasource, x.FeedType)
	to.Write(records)
	to.WriteString("</group>\n</gsafeed>\n")
}

// check returns why an event can never be a record, or nil.
func (x *encoder) check(e flume.Event) error {
	switch d := traversal.DocumentOf(e); {
	case d.URL == "" && d.ID == "":
		return errors.New("the event has neither a url nor a docid header")
	case d.URL == "" && x.FeedType == metadataAndURL:
		return errors.New("a metadata-and-url feed needs a url header")
	case x.hasContent(d) && len(d.Body) > x.MaxDocumentSize:
		return fmt.Errorf("the event has %d bytes, and maxDocumentSize is %d", len(d.Body), x.MaxDocumentSize)
	}
	return nil
}

func (x *encoder) hasContent(d traversal.Document) bool {
	return !d.Deleted && x.FeedType != metadataAndURL
}

func (x *encoder) appendRecord(dst []byte, e flume.Event) []byte {
	d, to := traversal.DocumentOf(e), bytes.NewBuffer(dst)
	if d.URL == "" {
		// The connector manager's address for a document that has none.
		d.URL = "googleconnector://" + x.Datasource + ".localhost/doc?docid=" + url.QueryEscape(d.ID)
	}
	to.WriteString("<record")
	writeAttribute(to, "url", d.URL)
	writeAttribute(to, "mimetype", cmp.Or(d.MIMEType, "text/plain"))
	if d.Deleted {
		to.WriteString(` action="delete"/>` + "\n")
		return to.Bytes()
	}
	writeAttribute(to, "action", traversal.ActionAdd)
	if !d.Modified.IsZero() {
		writeAttribute(to, "last-modified", d.Modified.Format(time.RFC1123Z))
	}
	to.WriteString(">")
	writeMetadata(to, e.Headers)
	if x.hasContent(d) {
		to.WriteString(`<content encoding="` + x.ContentEncoding + `">`)
		to.Write(base64.StdEncoding.AppendEncode(to.AvailableBuffer(), x.content(d.Body)))
		to.WriteString("</content>")
	}
	to.WriteString("</record>\n")
	return to.Bytes()
}

// writeMetadata leaves out blank names and values, and an empty list, which the format forbids.
func writeMetadata(to *bytes.Buffer, headers flume.Headers) {
	opened := false
	for _, h := range headers {
		switch h.Key {
		case traversal.HeaderURL, traversal.HeaderMIMEType, traversal.HeaderAction, traversal.HeaderTimestamp:
			continue
		}
		if strings.TrimSpace(h.Key) == "" || strings.TrimSpace(h.Value) == "" {
			continue
		}
		if !opened {
			to.WriteString("<metadata>")
			opened = true
		}
		to.WriteString("<meta")
		writeAttribute(to, "name", h.Key)
		writeAttribute(to, "content", h.Value)
		to.WriteString("/>")
	}
	if opened {
		to.WriteString("</metadata>")
	}
}

func writeAttribute(to *bytes.Buffer, name, value string) {
	to.WriteString(" " + name + `="`)
	_ = xml.EscapeText(to, []byte(value))
	to.WriteByte('"')
}

// content is valid until the next call.
func (x *encoder) content(body []byte) []byte {
	if x.ContentEncoding == "base64binary" {
		return body
	}
	x.compressed = compress.Zlib(x.compressed[:0], body)
	return x.compressed
}
