package transcript

import (
	"bytes"
	"encoding/base64"
	"image"
	_ "image/gif"  // for image.DecodeConfig
	_ "image/jpeg" // for image.DecodeConfig
	_ "image/png"  // for image.DecodeConfig

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/tokens"
)

// Providers charge for an image by its area, and scale large ones down.
const (
	pixelsPerToken = 750
	minImageTokens = 85
	// A page of PDF is about 2,000 tokens, and about 100 KB once encoded.
	documentBytesPerToken = 50
	minDocumentTokens     = 1600
)

// isMediaPart also knows the parts of Gemini and Converse, which have no type.
func isMediaPart(part rawjson.Value) bool {
	if kind := part.Get("type"); kind != nil {
		return isOneOf(kind, mediaTypes)
	}
	for name, value := range part.Members() {
		switch string(name) {
		case "inlineData", "inline_data", "fileData", "file_data", "image", "document", "video", "audio":
			if value.IsObject() {
				return true
			}
		}
	}
	return false
}

// mediaTokens estimates a media part from its longest string, which is its data or its URL.
func (m *measurer) mediaTokens(part rawjson.Value) int {
	var payload rawjson.Value
	isImage := bytes.Contains(part.Get("type"), []byte("image")) || part.Get("image").IsObject()
	for name, text := range part.Strings() {
		if string(name) == "mimeType" || string(name) == "mime_type" {
			isImage = isImage || bytes.HasPrefix(text.Inner(), []byte("image"))
		}
		if len(text) > len(payload) {
			payload = text
		}
	}
	switch {
	case isImage:
		return m.imageTokens(payload)
	case !isEncoded(payload):
		return tokens.Estimate(appendReadable(nil, part, false))
	}
	return max(minDocumentTokens, len(payload)/documentBytesPerToken)
}

// imageTokens estimates an image from the size in its header. An unreadable one gets the highest estimate.
func (m *measurer) imageTokens(payload rawjson.Value) int {
	const headerBytes = 96 << 10 // a JPEG's size can follow its thumbnail
	encoded := payload[:min(len(payload), headerBytes)].Inner()
	if _, data, isURL := bytes.Cut(encoded[:min(len(encoded), 100)], []byte("base64,")); isURL {
		encoded = encoded[min(len(encoded), 100)-len(data):]
	}
	if bytes.IndexByte(encoded, '\\') >= 0 {
		encoded = bytes.ReplaceAll(encoded, []byte(`\/`), []byte("/"))
	}
	size, _, err := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(encoded)))
	if err != nil {
		return m.largestImage
	}
	return min(m.largestImage, max(minImageTokens, size.Width*size.Height/pixelsPerToken))
}

// isEncoded tells base64, ids and URLs from prose, which has spaces.
func isEncoded(text rawjson.Value) bool {
	return bytes.IndexByte(text[:min(len(text), 256)], ' ') < 0 && (len(text) < 2 || text[1] < 0x80)
}
